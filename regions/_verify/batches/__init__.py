"""Bounds for large networks, many at a time, as matrix products. A batch is always the last axis."""
