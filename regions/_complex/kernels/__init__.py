"""Compiled loops for what is derived from regions."""
