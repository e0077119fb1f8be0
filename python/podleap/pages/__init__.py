"""What all figures and HTML pages share."""
