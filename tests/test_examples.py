"""The example hosts, built outside the tree against installed packages."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import podleap
from jets import PULSED
from pages import blocks_of
from ranks import BIN, command, run

ROOT = Path(__file__).parents[1]
# A plain CMake install with the system's MPI and BLAS, which `make test` builds if it can.
SYSTEM = ROOT / "build" / "system" / "install"
needs_system = pytest.mark.skipif(
    not SYSTEM.exists(),
    reason="the Fortran example and the system build need gfortran, Open MPI, OpenBLAS and "
    "nlohmann-json",
)
SYSTEM_ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join(
        part for part in os.environ["PATH"].split(os.pathsep) if Path(part) != BIN
    ),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # Other tests share the cores.
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}


def on_open_mpi(*words, **options):
    return run("mpiexec.openmpi", "-n", 2, *words, env=SYSTEM_ENVIRONMENT, **options)


def build(source, folder, package):
    shutil.copytree(source, folder / "source")
    run(
        BIN / "cmake",
        "-S",
        folder / "source",
        "-B",
        folder / "build",
        f"-Dpodleap_DIR={package}",
        env=SYSTEM_ENVIRONMENT,
    )
    run(BIN / "cmake", "--build", folder / "build", env=SYSTEM_ENVIRONMENT)
    return folder / "build" / "channel"


def result_of(done):
    """Printed to six decimals."""
    return [float(number) for number in re.findall(r"[\d.]+\d|\d", done.stdout)]


@pytest.fixture(scope="module")
def python_host(tmp_path_factory):
    folder, host = (
        tmp_path_factory.mktemp("python"),
        [sys.executable, ROOT / "examples" / "python" / "channel.py"],
    )
    run(*host, "record", folder / "recording", ranks=2)
    podleap.fit(folder / "recording", period=2, output=folder / "model")
    result = result_of(
        run(*host, "leap", folder / "model", "--output", folder / "output.txt", ranks=2)
    )
    assert result[0] >= 3
    assert (folder / "output.txt").read_text().count("ROM") > 0.85 * 800
    return folder, host, result


def check_against_python(launch, program, python_host, folder, engine="auto"):
    reference, _, expected = python_host
    launch(program, "record", folder / "recording")
    np.testing.assert_allclose(
        podleap.open_snapshots(folder / "recording").read(),
        podleap.open_snapshots(reference / "recording").read(),
        atol=1e-5,
    )
    leaps, *means = result_of(launch(program, "leap", reference / "model", engine))
    assert leaps == expected[0]
    assert means == pytest.approx(expected[1:], abs=2e-6, rel=1e-5)
    failed = launch(program, "leap", folder / "recording", check=False)
    assert (failed.returncode, failed.stderr.count("is a recording, not a model")) == (1, 2)


def on_mpich(*words, **options):
    return run(*words, ranks=2, **options)


def test_a_hosts_own_output_is_whole_across_rollbacks(python_host, tmp_path):
    folder, host, expected = python_host
    result = result_of(
        run(
            *host,
            "leap",
            folder / "model",
            "--reject=2",
            "--output",
            tmp_path / "output.txt",
            ranks=2,
        )
    )
    assert result[1:] == pytest.approx(expected[1:], rel=1e-3)
    plain, rejected = (
        np.loadtxt(place / "output.txt", usecols=(0, 1)) for place in (folder, tmp_path)
    )
    np.testing.assert_allclose(rejected[:, 0], 0.25 * np.arange(1, 801))
    np.testing.assert_allclose(rejected, plain, atol=5e-3)
    # The flow is periodic, and so must be the output of DNS and ROM stretches together.
    np.testing.assert_allclose(rejected[88:, 1], rejected[80:-8, 1], atol=2e-3)


def test_cpp_leaps_through_libtorch_with_the_wheel(python_host, tmp_path):
    program = build(
        ROOT / "examples" / "cpp", tmp_path, command("config", "--cmake-dir").stdout.strip()
    )
    check_against_python(on_mpich, program, python_host, tmp_path, "torchscript")


def test_c_builds_with_the_wheel(python_host, tmp_path):
    program = build(
        ROOT / "examples" / "c", tmp_path, command("config", "--cmake-dir").stdout.strip()
    )
    check_against_python(on_mpich, program, python_host, tmp_path)


@needs_system
def test_fortran_learns_and_settles_with_no_model(tmp_path):
    package = SYSTEM / "lib" / "cmake" / "podleap"
    program = build(ROOT / "examples" / "fortran", tmp_path, package).with_name("brusselator")

    def result(task, b):
        return result_of(on_open_mpi(program, task, b, cwd=tmp_path))

    plain, learnt = result("plain", 5.8), result("learn", 5.8)
    assert learnt[0] < plain[0] / 8
    assert learnt[1:] == pytest.approx(plain[1:], abs=0.05)
    plain, settled = result("plain", 5), result("settle", 5)
    assert settled[0] < plain[0] / 20
    assert settled[1:] == pytest.approx(plain[1:], abs=2e-6)


def flags_from_pkg_config(folder):
    return shlex.split(
        run(
            "pkg-config",
            "--cflags",
            "--libs",
            "podleap",
            env=os.environ | {"PKG_CONFIG_PATH": str(folder)},
        ).stdout
    )


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
def test_pkg_config_finds_the_wheel(python_host, tmp_path):
    flags = flags_from_pkg_config(command("config", "--pkg-config-dir").stdout.strip())
    run("cc", ROOT / "examples" / "c" / "channel.c", *flags, "-lm", "-o", tmp_path / "channel")
    assert result_of(
        on_mpich(tmp_path / "channel", "leap", python_host[0] / "model")
    ) == pytest.approx(python_host[2], abs=2e-6, rel=1e-5)


@needs_system
@pytest.mark.parametrize("language", ["fortran", "cpp", "c"])
def test_hosts_build_against_a_system_install(python_host, language, tmp_path):
    program = build(ROOT / "examples" / language, tmp_path, SYSTEM / "lib" / "cmake" / "podleap")
    check_against_python(on_open_mpi, program, python_host, tmp_path)


@needs_system
def test_fortran_takes_sections_and_refuses_temporaries(tmp_path):
    flags, module = (
        flags_from_pkg_config(SYSTEM / "lib" / "pkgconfig"),
        SYSTEM / "include" / "podleap" / "podleap.f90",
    )
    compiler = [
        "mpif90.openmpi",
        "-std=f2018",
        "-fcheck=all",
        "-ffpe-trap=invalid,zero,overflow",
        module,
    ]
    source = ROOT / "tests" / "fortran" / "sections.f90"
    run(*compiler, source, *flags, "-o", "sections", cwd=tmp_path)
    assert (
        on_open_mpi(
            tmp_path / "sections", ROOT / "tests" / "fixtures" / "format-1" / "linear", cwd=tmp_path
        ).stdout.count("all well")
        == 2
    )
    i, j, k = np.indices((4, 6, 3)) + 1
    fields = podleap.open_snapshots(tmp_path / "recording").fields([0])
    assert np.array_equal(fields["box"][0], 100 * i + 10 * j + k)
    assert fields["listed"][0].tolist() == [2, 4, 6, 8]

    # An expression, and an array that is no target. gfortran 12 lets a vector subscript through.
    for misuse in ("2*box(2, 1:4, 1:3, 1:3)", "expected"):
        (tmp_path / "misuse.f90").write_text(
            source.read_text().replace('"box", box(2, 1:4, 1:3, 1:3)', f'"box", {misuse}')
        )
        assert (
            run(*compiler, "-fsyntax-only", "misuse.f90", cwd=tmp_path, check=False).returncode != 0
        )


WIDE_INTEGERS = """
program wide
  use mpi_f08
  use podleap
  type(podleap_recorder) :: recorder
  real, target :: q(2, 3) = 7
  integer :: ierr
  call MPI_Init()
  call recorder%open("recording", MPI_COMM_SELF, 1.0d0, ierr, double=.true.)
  call recorder%bind("q", q, ierr, offset=[1, 1])
  call recorder%record(0.0d0, ierr)
  call MPI_Finalize()
end program
"""


@needs_system
def test_fortran_takes_eight_byte_integers_and_needs_no_assumed_rank(tmp_path):
    module = SYSTEM / "include" / "podleap" / "podleap.f90"
    assert not re.search(r"select rank|\(\.\.\)", module.read_text())
    (tmp_path / "wide.f90").write_text(WIDE_INTEGERS)
    flags = flags_from_pkg_config(SYSTEM / "lib" / "pkgconfig")
    run("mpif90.openmpi", "-fdefault-integer-8", module, "wide.f90", *flags, cwd=tmp_path)
    run(tmp_path / "a.out", cwd=tmp_path, env=SYSTEM_ENVIRONMENT)
    stored = podleap.open_snapshots(tmp_path / "recording").fields([0])["q"]
    assert (stored.dtype, stored.tolist()) == (np.float64, [[[7] * 3] * 2])


@needs_system
def test_mixing_mpis_is_named(tmp_path):
    simulate = [sys.executable, "-m", "podleap", "simulate", "jet2d", "-o", tmp_path / "run"]
    assert "belongs to another MPI" in on_open_mpi(*simulate, check=False).stderr
    other = run(*simulate, check=False, env=SYSTEM_ENVIRONMENT | {"MPI4PY_LIBMPI": "libmpi.so.40"})
    assert (other.returncode, "mpi4py runs on Open MPI" in other.stderr) == (1, True), other.stderr

    program = build(ROOT / "examples" / "c", tmp_path, SYSTEM / "lib" / "cmake" / "podleap")
    assert (
        "belongs to another MPI"
        in on_mpich(program, "record", tmp_path / "run", check=False, env=SYSTEM_ENVIRONMENT).stderr
    )
    assert not (tmp_path / "run").exists()


def test_particles_spread_alike_with_and_without_leaps(tmp_path):
    (case := tmp_path / "case.toml").write_text(PULSED)
    command("simulate", case, "--snapshots=200", "-o", tmp_path / "run")
    podleap.fit(tmp_path / "run", period=8, output=tmp_path / "model")
    program = ROOT / "examples" / "particles" / "particles.py"
    said = run(
        sys.executable, program, tmp_path / "model", "--case", case, "--snapshots=1000"
    ).stdout
    assert int(re.search(r"leaps covered (\d+)", said)[1]) > 900
    spreads = np.array(re.findall(r"hybrid ([\d.]+) .* plain ([\d.]+) ", said), float)
    assert spreads.shape == (4, 2)
    assert spreads.min() > 1e-3
    np.testing.assert_allclose(*spreads.T, rtol=0.02)


@needs_system
def test_the_guides_makefile_builds_a_fortran_host(tmp_path):
    ((_, recipe),) = blocks_of("make")
    (tmp_path / "Makefile").write_text(recipe)
    shutil.copy(ROOT / "examples" / "fortran" / "brusselator.f90", tmp_path / "solver.f90")
    environment = os.environ | {"PKG_CONFIG_PATH": str(SYSTEM / "lib" / "pkgconfig")}
    run("make", "FC=mpif90.openmpi", cwd=tmp_path, env=environment)
    assert result_of(on_open_mpi(tmp_path / "solver", "settle", 4.8, cwd=tmp_path))[0] > 0
