"""What each torch storage holds in terms of the input. Views and in-place writes then need no rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from regions._base import InputError, Ints
from regions._io.readers.limits import check_shape, check_stored
from regions._io.readers.lowering.moves import overwritten
from regions._io.readers.lowering.tensor import Tensor, Value


@dataclass(frozen=True)
class Unreadable:
    """A result that is not piecewise linear. That matters only if the output depends on it."""

    error: InputError


class Memory:
    def __init__(self) -> None:
        # Holding the tensor keeps its address from being used again.
        self._cells: dict[int, tuple[torch.Tensor, Tensor | Unreadable]] = {}

    def follows_input(self, tensor: Any) -> bool:
        return (
            isinstance(tensor, torch.Tensor)
            and tensor.layout == torch.strided
            and _address(tensor) in self._cells
        )

    def read(self, tensor: torch.Tensor) -> Value | Unreadable:
        if not self.follows_input(tensor):
            check_stored(tensor.shape)
            if tensor.is_complex():
                raise InputError("complex numbers are not supported")
            return tensor.detach().cpu().to_dense().to(torch.float64, copy=True).numpy()
        held = self._cells[_address(tensor)][1]
        if isinstance(held, Unreadable):
            return held
        if _is_whole(tensor) and held.shape == tensor.shape:
            return held
        return held.reshape([-1])[_places(tensor)]

    def start(self, tensor: torch.Tensor, value: Tensor) -> None:
        """Replace what a storage holds, even if that is unreadable, provided that the tensor covers it."""
        if tensor.numel() == _capacity(tensor):
            order = np.argsort(_places(tensor), axis=None)
            self._cells[_address(tensor)] = tensor, value if _is_whole(tensor) else value.reshape([-1])[order]

    def write(self, tensor: torch.Tensor, value: Value | Unreadable) -> None:
        if not tensor.numel():
            return
        if not isinstance(value, Unreadable) and not _is_whole(tensor):
            rest = self.read(tensor.as_strided([_capacity(tensor)], [1], 0))
            try:
                value = rest if isinstance(rest, Unreadable) else overwritten(rest, _places(tensor), value)
            except InputError as error:
                value = Unreadable(error)
        if isinstance(value, Tensor | Unreadable):
            self._cells[_address(tensor)] = tensor, value
        else:
            self._cells.pop(_address(tensor), None)


def _address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _capacity(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().nbytes() // tensor.element_size()


def _is_whole(tensor: torch.Tensor) -> bool:
    return tensor.is_contiguous() and tensor.numel() == _capacity(tensor)


def _places(tensor: torch.Tensor) -> Ints:
    axes = np.indices(check_shape(tensor.shape), sparse=True)
    steps = (axis * stride for axis, stride in zip(axes, tensor.stride(), strict=True))
    return np.asarray(sum(steps, tensor.storage_offset()))
