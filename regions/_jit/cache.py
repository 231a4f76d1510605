"""Where compiled kernels are kept: in the user's cache, never beside the package.

Files left in the install folder would outlive an uninstall, and then hide any other install of the package.
"""

import gc
import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching
from platformdirs import user_cache_path

from regions._base import __version__, off_the_clock

_PACKAGE = Path(__file__).parents[1]
_COMPILED = ("_jit/*.py", "*/kernels/*.py")


@cache
def cache_folder() -> Path:
    """Numba notices edits to a kernel's own file only, so the name covers the sources of all its routines."""
    sources = sorted(path for pattern in _COMPILED for path in _PACKAGE.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("relu-regions", appauthor=False)
    return Path(root, f"{__version__}-numba{numba.__version__}-{digest[:12]}")


class _FolderLocator(caching._CacheLocator):
    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "0"

    @classmethod
    def from_function(cls, function: Any, file: str) -> "_FolderLocator":
        return cls()


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_FolderLocator,)


class _Cache(caching.FunctionCache):
    """A cache that cannot be read or written only costs the time to compile."""

    _impl_class = _Files

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := super().load_overload(signature, context)) is None:
            name = self._py_func.__name__.replace("_", " ")
            logging.getLogger("regions").warning(
                f"regions: compiling the '{name}' kernel, which happens once; 'regions warmup' compiles them all"
            )
        return found


class Compiled:
    """A function under ``njit`` with these options, and with this cache."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function = numba.njit(**options)(function)
        self.function._cache = _Cache(function)

    def ensure(self, *types: Any) -> None:
        """Load or compile it for arguments of these types."""
        if types not in self.function.overloads:
            with off_the_clock(), ExitStack() as exits:
                exits.callback(gc.enable if gc.isenabled() else gc.disable)
                gc.disable()  # it would scan numba's growing heap again and again
                self.function.compile(types)


class Loop(Compiled):
    """A compiled function of arrays and numbers, which should have the same types in every call."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, nogil=True, error_model="numpy", **options)

    def prepare(self, *arguments: Any) -> None:
        if not self.function.overloads:
            self.ensure(*map(numba.typeof, arguments))

    def __call__(self, *arguments: Any) -> Any:
        self.prepare(*arguments)
        return self.function(*arguments)
