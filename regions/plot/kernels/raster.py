"""Edges and polygons, added to images. Places are in pixels, and pixel (row, column) is centred on (column, row)."""

import math

from regions._base import Floats, Ints
from regions._jit.cache import Loop

_STEPS_PER_PIXEL = 2


@Loop
def add_edges(ends: Floats, image: Floats) -> None:
    """Add the length of each edge, which is two rows of ``ends``, to the pixels along it."""
    height, width = image.shape
    for first in range(0, len(ends), 2):
        run = ends[first + 1, 0] - ends[first, 0]
        rise = ends[first + 1, 1] - ends[first, 1]
        length = math.sqrt(run * run + rise * rise)
        if not length <= height + width:  # so that NaN is left out too
            continue
        steps = int(_STEPS_PER_PIXEL * length) + 1
        ink = length / steps
        for step in range(steps):
            along = (step + 0.5) / steps
            x = min(max(ends[first, 0] + along * run, 0.0), width - 1.0)
            y = min(max(ends[first, 1] + along * rise, 0.0), height - 1.0)
            column = min(int(x), width - 2)
            row = min(int(y), height - 2)
            right = x - column
            up = y - row
            image[row, column] += ink * (1 - up) * (1 - right)
            image[row, column + 1] += ink * (1 - up) * right
            image[row + 1, column] += ink * up * (1 - right)
            image[row + 1, column + 1] += ink * up * right


@Loop
def paint_polygons(ends: Floats, offsets: Ints, centres: Floats, values: Floats, image: Floats) -> None:
    """Give each pixel the value of the convex polygon that holds its centre.

    A polygon is a run of ``ends``, two for each edge in any order, and has one of the ``centres`` inside it.
    """
    height, width = image.shape
    for polygon in range(len(values)):
        start = offsets[polygon]
        stop = offsets[polygon + 1]
        left = bottom = math.inf
        right = top = -math.inf
        for end in range(start, stop):
            left = min(left, ends[end, 0])
            right = max(right, ends[end, 0])
            bottom = min(bottom, ends[end, 1])
            top = max(top, ends[end, 1])
        for row in range(max(0, math.ceil(bottom)), min(height - 1, math.floor(top)) + 1):
            for column in range(max(0, math.ceil(left)), min(width - 1, math.floor(right)) + 1):
                is_inside = True
                for first in range(start, stop, 2):
                    x = ends[first, 0]
                    y = ends[first, 1]
                    run = ends[first + 1, 0] - x
                    rise = ends[first + 1, 1] - y
                    inner_side = run * (centres[polygon, 1] - y) - rise * (centres[polygon, 0] - x)
                    own_side = run * (row - y) - rise * (column - x)
                    is_inside &= inner_side * own_side >= 0
                if is_inside:
                    image[row, column] = values[polygon]
