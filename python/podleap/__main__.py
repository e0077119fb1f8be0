from podleap.cli import main

main()
