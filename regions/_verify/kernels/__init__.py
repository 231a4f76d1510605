"""The compiled branch and bound. Only bounds that allow for their own rounding may discard anything."""
