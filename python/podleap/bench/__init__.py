"""The shipped benchmark: podleap's kernels beside their peers and the machine's limits."""
