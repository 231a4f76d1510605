"""Live torch modules, read by following one forward pass."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import nn

from regions._base import Floats, InputError
from regions._io.readers.confirm import check_forward
from regions._io.readers.formats import first_line
from regions._io.readers.limits import check_shape
from regions._io.readers.lowering import heads
from regions._io.readers.options import Options, flag
from regions._io.readers.torch.memory import Unreadable
from regions._io.readers.torch.tracer import EscapeGuard, Tracer
from regions._model import Network


class _WrongShape(InputError):
    """The module's own forward pass failed."""


class _Reached(Exception):
    """Ends the forward pass at the inner output."""


def convert(model: Any, options: Options) -> Network:
    if isinstance(model, torch.export.ExportedProgram):
        from regions._io.readers.torch import programs

        return programs.convert(model, options)
    if not isinstance(model, nn.Module):
        raise InputError(f"a torch {type(model).__name__} is not a model: give a module or its state_dict")
    options.allow("a torch module", "input_shape", "inner_input", "inner_output")
    if any(nn.parameter.is_lazy(parameter) for parameter in model.parameters()):
        raise InputError("the module has lazy layers without weights: run it once first")
    if shape := options.input_shape:
        if any(isinstance(part, nn.RNN) and not part.batch_first for part in model.modules()):
            with suppress(_WrongShape):
                return trace(model, (shape[0], 1, *shape[1:]), options)
        return trace(model, (1, *shape), options)
    for width in _likely_widths(model):
        note = (
            f"Inputs were assumed to be vectors of {width} numbers. {flag('input_shape')} sets their shape."
        )
        with suppress(_WrongShape):
            return trace(
                model, (1, width), options, [] if type(model) in (nn.Sequential, nn.Linear) else [note]
            )
    raise InputError(
        "the module does not say what shape its input has: give it, without the batch axis, as "
        f"{flag('input_shape')}"
    )


def _likely_widths(model: nn.Module) -> list[int]:
    """What each dense layer takes, unless some other layer shows that the input is not a vector."""
    kinds = [getattr(module, "original_name", type(module).__name__) for module in model.modules()]
    if any(kind.startswith(("Conv", "RNN")) and kind[-1] in "dN" for kind in kinds):
        return []
    matrices = [parameter for parameter in model.parameters() if parameter.ndim == 2]
    return list(dict.fromkeys(matrix.shape[axis] for axis in (1, 0) for matrix in matrices))[:8]


def trace(model: nn.Module, shape: Sequence[int], options: Options, notes: Sequence[str] = ()) -> Network:
    """``shape`` includes the batch axis."""
    like = next(
        (parameter for parameter in model.parameters() if parameter.is_floating_point()), torch.zeros(1)
    )
    tracer = Tracer()
    with _observed(model, options, partial(_enter, tracer, options), partial(_leave, tracer, options)):
        inputs = torch.zeros(check_shape(shape), dtype=like.dtype, device=like.device)
        if options.inner_input is None:
            tracer.start(inputs, _without_batch(shape))
        else:
            bypass = InputError(
                f"the output does not depend on the input through {options.inner_input} alone"
            )
            tracer.memory.write(inputs, Unreadable(bypass))
        result = _forward(model, inputs, tracer, options)
    outputs = [_output(tracer, tensor) for tensor in _tensors(result)]
    if len(outputs) > 1:
        tracer.graph.note(f"The module's {len(outputs)} outputs were joined in order.")
    for note in notes:
        tracer.graph.note(note)
    network = heads.network(tracer.graph, outputs)
    # Or products may be shortened.
    exact = inputs.is_cpu and torch.get_float32_matmul_precision() == "highest"
    epsilon = tracer.epsilon if exact else torch.finfo(torch.bfloat16).eps
    return check_forward(network, partial(_own_outputs, model, inputs, options), epsilon)


def _own_outputs(model: nn.Module, like: torch.Tensor, options: Options, rows: Floats) -> Floats:
    """What the module gives for each row by itself, with no tracer."""

    def enter(name: str, module: nn.Module, args: tuple[Any, ...]) -> None:
        if name == options.inner_input:  # in place, because a skip connection may read it too
            undo.callback(args[0].copy_, args[0].clone())
            args[0].copy_(row.reshape(args[0].shape))

    def leave(name: str, module: nn.Module, args: Any, result: Any) -> None:
        if name == options.inner_output:
            raise _Reached(result)

    outputs = []
    with _observed(model, options, enter, leave):
        for row in torch.tensor(rows, dtype=like.dtype, device=like.device):
            with ExitStack() as undo:
                try:
                    result = model(
                        row.reshape(like.shape).clone()
                        if options.inner_input is None
                        else torch.zeros_like(like)
                    )
                except _Reached as reached:
                    result = reached.args[0]
                except Exception as error:
                    raise InputError(f"the module fails when it is run again: {first_line(error)}") from None
                outputs.append(torch.cat([y.cpu().double().reshape(-1) for y in _tensors(result)]))
        return torch.cat(outputs).numpy()


def _forward(model: nn.Module, inputs: torch.Tensor, tracer: Tracer, options: Options) -> Any:
    try:
        with EscapeGuard(tracer), tracer:
            result = model(inputs)
    except _Reached as reached:
        return reached.args[0]
    except Exception as error:
        failure = f"the module fails on an input of shape {tuple(inputs.shape)}: {first_line(error)}"
        raise tracer.refusal or _WrongShape(failure) from None
    if options.inner_output is not None:
        raise InputError(f"the forward pass never calls {options.inner_output}")
    return result


def _output(tracer: Tracer, tensor: torch.Tensor) -> Any:
    value = tracer.memory.read(tensor)
    if isinstance(value, Unreadable):
        raise value.error
    return value


def _tensors(result: Any) -> list[torch.Tensor]:
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple):
        return [tensor for item in result if item is not None for tensor in _tensors(item)]
    if not isinstance(result, torch.Tensor):
        raise InputError(
            f"the module returns a {type(result).__name__}; {flag('inner_output')} can end it earlier"
        )
    return [result]


def _without_batch(shape: Sequence[int]) -> Sequence[int]:
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape


@contextmanager
def _observed(
    model: nn.Module, options: Options, enter: Callable[..., None], leave: Callable[..., None]
) -> Iterator[None]:
    """Eval mode and hooks, all undone afterwards."""
    modules = dict(model.named_modules())
    hookable = {
        name: module for name, module in modules.items() if not isinstance(module, torch.jit.ScriptModule)
    }
    for option in ("inner_input", "inner_output"):
        if getattr(options, option) not in (None, *hookable):
            raise InputError(
                f"{flag(option)} names no submodule; they are {', '.join(list(hookable)[1:60]) or 'none'}"
            )
    with ExitStack() as undo:
        for context in (torch.inference_mode(False), torch.no_grad(), torch.jit.optimized_execution(False)):
            undo.enter_context(context)
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        for module in modules.values():
            if hasattr(module, "training"):  # a frozen TorchScript module has no mode
                undo.callback(setattr, module, "training", module.training)
                module.training = False
        for name, module in hookable.items():
            undo.enter_context(module.register_forward_pre_hook(partial(enter, name)))
            undo.enter_context(module.register_forward_hook(partial(leave, name)))
        yield


def _enter(tracer: Tracer, options: Options, name: str, module: nn.Module, args: tuple[Any, ...]) -> None:
    tracer.modules.append(f"{type(module).__name__} {name!r}" if name else type(module).__name__)
    if isinstance(module, nn.RNN) and args[0].ndim == 3 and args[0].shape[1 - module.batch_first] != 1:
        raise ValueError("its RNN would read the input as several sequences")
    if name == options.inner_input:
        if tracer.started:
            raise tracer.refuse("it is called more than once, so it cannot be the inner input")
        tracer.start(args[0], _without_batch(args[0].shape))


def _leave(tracer: Tracer, options: Options, name: str, module: nn.Module, args: Any, result: Any) -> None:
    tracer.modules.pop()
    if name == options.inner_output:
        raise _Reached(result)
