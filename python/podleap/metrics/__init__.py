"""Errors and statistics of fields, as plain functions of arrays."""
