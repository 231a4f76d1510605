"""Estimates of the number of regions, from random descents of the search tree."""
