"""Exact lowering to stages, shared by every reader.

A reader runs its model on a ``Tensor`` in place of an input. The ``NetworkBuilder`` behind it collects the stages.
"""
