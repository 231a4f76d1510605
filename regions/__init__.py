"""Exact linear regions of ReLU networks.

The names in ``__init__.pyi`` are imported on first use, so that ``import regions`` stays instant.
"""

import lazy_loader

from regions._base.version import __version__ as __version__

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("construct", "plot", "theory", "train")]
