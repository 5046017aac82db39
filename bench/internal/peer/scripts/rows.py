"""Prepares the rows of the operator table for PyTorch."""

import base64
import functools
from collections.abc import Callable
from typing import Any

import libtorch
import torch
from protocol import Loop, Message, loops
from tensors import device, samples, synchronize, tf32

blocks: dict[str, bytes | torch.Tensor] = {}


def operand(spec: Message) -> torch.Tensor:
    block = blocks[spec["block"]]
    if isinstance(block, bytes):
        block = torch.frombuffer(bytearray(block), dtype=getattr(torch, spec["dtype"])).to(device)
        blocks[spec["block"]] = block
    storage = block.repeat(-(-spec["length"] // len(block)))
    return storage.as_strided(spec["sizes"], spec["strides"], spec["offset"])


def argument(arg: Message) -> Any:
    match arg["kind"]:
        case "bool":
            return bool(arg["int"])
        case "int":
            return arg["int"]
        case "float":
            return float(arg["float"])
        case "string":
            return arg["text"]
        case "dtype":
            return getattr(torch, arg["text"])
        case "device":
            return device
        case "tensor":
            return operand(arg["tensor"])
        case "list":
            return [argument(item) for item in arg.get("list", [])]
    return None


def seven_operators(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Is the row "chain". It agrees with sevenOperators in chain.go."""
    return ((x * y + x).sigmoid() * y * 3 - 0.5).relu()


def first_call(op: Any, args: list[Any], kwargs: dict[str, Any]) -> tuple[Callable[..., Any], Any]:
    """Calls op by the quickest binding that takes the arguments, and returns that binding and the result."""
    if op is seven_operators:
        return op, op(*args, **kwargs)
    name = op.overloadpacket.__name__
    homes: list[Any] = [torch._C._VariableFunctions, torch._C._nn]
    if args and isinstance(args[0], torch.Tensor):
        homes.append(torch._C.TensorBase)
    for home in homes:
        if callable(binding := getattr(home, name, None)):
            try:
                return binding, binding(*args, **kwargs)
            except TypeError:
                continue
    return op._op, op._op(*args, **kwargs)


def python_loop(call: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], original: Any) -> Loop:
    def loop(calls: int) -> None:
        for _ in range(calls):
            if original is not None:
                args[0].copy_(original)
            call(*args, **kwargs)
        synchronize()

    return loop


def chained_loop(call: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Loop:
    def loop(calls: int) -> None:
        x, *rest = args
        for _ in range(calls):
            x = call(x, *rest, **kwargs)
        synchronize()

    return loop


def can_chain(args: list[Any], result: Any) -> bool:
    """Reports whether the result can take the place of the first argument. It agrees with canChain in call.go."""
    x = args[0]
    tensors = isinstance(x, torch.Tensor) and isinstance(result, torch.Tensor)
    return tensors and x.is_floating_point() and (x.dtype, x.shape) == (result.dtype, result.shape)


def prepare_row(request: Message) -> Message:
    loops.clear()
    blocks.update({key: base64.b64decode(data) for key, data in request["blocks"].items()})
    torch._C._set_deterministic_algorithms(request["deterministic"])
    name, _, overload = request["op"].partition(".")
    op = seven_operators if name == "chain" else getattr(getattr(torch.ops.aten, name), overload or "default")
    args = [argument(arg) for arg in request["args"] if "name" not in arg]
    kwargs = {arg["name"]: argument(arg) for arg in request["args"] if "name" in arg}
    original = args[0].clone() if request["refill"] else None

    call, result = first_call(op, args, kwargs)
    reply = {"results": samples(result)}
    if request["tiny"] and device.type == "cpu":
        libtorch.holder(op)(*args, **kwargs)
        boxed = libtorch.library().call_boxed
        loops["eager"] = functools.partial(boxed, f"aten::{name}".encode(), overload.encode(), request["refill"])
    elif request["tiny"] and original is None and can_chain(args, result):
        loops["eager"] = chained_loop(call, args, kwargs)
    else:
        loops["eager"] = python_loop(call, args, kwargs, original)
    loops["tf32"] = tf32()(loops["eager"])
    return reply


def prepare_small(request: Message) -> Message:
    libtorch.holder(torch.ops.aten.alias.default)(torch.ones(4, 4))
    loops["eager"] = functools.partial(libtorch.library().call_small, request["name"].encode())
    return {}
