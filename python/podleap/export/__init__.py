"""Snapshots, models, runs and forecasts as HDF5 and XDMF."""
