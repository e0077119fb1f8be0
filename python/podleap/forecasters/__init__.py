"""Forecasters and their training. Only `podleap.forecasters.learning` imports torch."""
