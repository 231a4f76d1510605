"""Exact linear regions of ReLU networks.

The names in ``__init__.pyi`` are imported on first use, so that ``import regions`` stays instant.
"""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("__version__", "construct", "plot", "theory", "train")]
