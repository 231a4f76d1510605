"""Threads, Dask, time limits, progress and Ctrl-C."""
