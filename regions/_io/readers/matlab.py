"""MATLAB files, in which every number and vector is a matrix."""

import re
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from regions._base import InputError
from regions._io.readers import hdf5, limits, weights
from regions._io.readers.formats import parsing
from regions._io.readers.options import Options
from regions._io.readers.weights.entries import is_wanted
from regions._io.readers.weights.parts import split_role
from regions._model import Network

_HEADER_BYTES, _COMPRESSED = 128, 15
# A number under such a name may well be part of the function, so it is never passed over as a setting.
_SCALING = re.compile(r"scal|offset|gain|shift|factor|temp|min|max|range|slope|alpha|mean|std|norm", re.I)


def read(path: Path, options: Options) -> Network:
    with parsing("a MATLAB file"):
        return _convert(contents(path), options)


def contents(path: Path) -> dict[str, Any]:
    _check_unpacked_size(path.read_bytes())
    return {name: _plain(value, 0) for name, value in scipy.io.loadmat(path).items() if name[:2] != "__"}


def read_version_7_3(file: Any, options: Options) -> Network:
    return _convert(contents_of_version_7_3(file), options)


def contents_of_version_7_3(file: Any) -> dict[str, Any]:
    """An open HDF5 file. It stores matrices transposed, text as 16-bit codes, and cells as references."""
    arrays = hdf5.datasets(file, lambda name: is_wanted(name.partition("/")[0], None))
    visits = iter(range(100 * limits.LAYERS))  # shared references can make a small file describe a huge tree

    def value(item: Any, depth: int) -> Any:
        limits.check_nesting(depth)
        if next(visits, None) is None:
            raise InputError("its cells hold too many entries")
        if hasattr(item, "keys"):
            return {name: value(item[name], depth + 1) for name in item if not name.startswith("#")}
        array = arrays.get(item.name.lstrip("/"))
        if array is None or item.attrs.get("MATLAB_empty"):
            return None
        if array.dtype == object:
            return [value(file[reference], depth + 1) for reference in array.flat]
        if item.attrs.get("MATLAB_class") != b"char":
            return array.T
        rows = ["".join(map(chr, row)) for row in np.atleast_2d(array.T)]
        return rows[0] if len(rows) == 1 else rows

    return value(file, 0)


def _convert(variables: dict[str, Any], options: Options) -> Network:
    return weights.convert(_shaped(variables, "", len(options.input_shape or ()) > 1), options)


def _shaped(value: Any, name: str, has_images: bool) -> Any:
    """Numbers and vectors as such. Weights keep both axes, which show their layout."""
    if isinstance(value, dict):
        return {key: _shaped(item, f"{name}.{key}", has_images) for key, item in value.items()}
    if isinstance(value, list):
        return [_shaped(item, f"{name}.{index}", has_images) for index, item in enumerate(value)]
    if isinstance(value, str):
        return value.strip()  # the rows of a char matrix are padded
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return value
    while value.ndim > 2 and value.shape[-1] == 1 and not has_images:
        value = value[..., 0]
    field = name.rpartition(".")[2]
    if not value.size and not split_role(name):
        return None
    is_setting = value.size == 1 and field in ("gamma", "beta")
    if (split_role(name) and not is_setting) or field.isdecimal() or value.squeeze().ndim > 1:
        return value
    if _SCALING.search(field):
        return value.squeeze().astype(float)
    if value.size == 1:
        return value.item()
    return value.ravel().astype(int) if (value % 1 == 0).all() else value.ravel()


def _plain(value: Any, depth: int) -> Any:
    """Structs as dicts and cells as lists."""
    limits.check_nesting(depth)
    if scipy.sparse.issparse(value):
        limits.check_stored(value.shape)
        return value.toarray()
    if isinstance(value, scipy.io.matlab.MatlabOpaque):
        raise InputError(
            "it holds an object that only MATLAB can read; save just the matrices, such as those from ssdata"
        )
    if value.dtype.names:
        items = [{name: _plain(item[name], depth + 1) for name in value.dtype.names} for item in value.flat]
        return items[0] if len(items) == 1 else items
    if value.dtype == object:
        return [_plain(item, depth + 1) for item in np.ravel(value, order="F")]
    return (value.item() if value.size == 1 else value.tolist()) if value.dtype.kind == "U" else value


def _check_unpacked_size(data: bytes) -> None:
    """Each variable is a tagged element. A compressed one holds another, whose tag gives its size."""
    if not data.startswith(b"MATLAB 5.0"):
        return
    tag = struct.Struct("<II" if data[126:128] == b"IM" else ">II")
    position, unpacked = _HEADER_BYTES, 0
    while position < len(data):
        kind, size = tag.unpack_from(data, position)
        position += tag.size
        if kind == _COMPRESSED:
            unpacked += tag.unpack(
                zlib.decompressobj().decompress(data[position : position + size], tag.size)
            )[1]
        position += size
    limits.check_bytes(unpacked, "its unpacked size")
