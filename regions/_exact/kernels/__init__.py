"""Compiled loops for exact work on whole stages."""
