"""Forecasters and their training. Only `podleap.forecasters.networks` imports torch."""
