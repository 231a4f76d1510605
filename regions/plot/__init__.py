"""Pictures of exact partitions. Functions take and return matplotlib axes, and change no global style."""

from regions.plot._animation import animate
from regions.plot._attribution import attribution
from regions.plot._barcode import barcode
from regions.plot._disagreement import disagreement
from regions.plot._level_set import level_set
from regions.plot._line import function
from regions.plot._plane import layers, partition
from regions.plot._portrait import portrait
from regions.plot._solid import cells, decision_surface, surface

__all__ = [
    "animate",
    "attribution",
    "barcode",
    "cells",
    "decision_surface",
    "disagreement",
    "function",
    "layers",
    "level_set",
    "partition",
    "portrait",
    "surface",
]
