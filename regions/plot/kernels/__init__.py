"""Compiled loops for pictures."""
