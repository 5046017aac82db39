"""Prepares a model for PyTorch."""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import archive
import torch
from protocol import Loop, Message, loops
from safetensors.torch import load_file
from tensors import device, samples, synchronize, tf32
from torch.utils import _pytree as pytree

Call = Callable[[], object]


def waiting(call: Call) -> Loop:
    def loop(calls: int) -> None:
        for _ in range(calls):
            call()
            synchronize()

    return loop


def captured(call: Call) -> Call:
    """Returns the replay of a CUDA graph of call."""
    synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        for _ in range(3):
            call()
    synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        call()
    replay: Call = graph.replay
    return replay


def load(folder: Path) -> tuple[torch.nn.Module, Any, Any]:
    """Returns the module that an archive came from if that is known, or else its graph; and the arguments."""
    inputs = {name: x.to(device) for name, x in load_file(folder / "input_0.safetensors").items()}
    if (folder / "case.json").exists():
        from zoo import Case  # needs torchvision and transformers, which are slow to import

        return Case(**json.loads((folder / "case.json").read_text())).model().to(device), [], inputs
    from torch.export.passes import move_to_device_pass

    program = move_to_device_pass(archive.load(folder), device)
    return program.module(), *archive.arguments(program, inputs)


def compiled(model: torch.nn.Module, args: Any, kwargs: Any) -> Call:
    torch.compiler.reset()
    call = functools.partial(torch.compile(model, dynamic=False), *args, **kwargs)
    call()
    return captured(call) if device.type == "cuda" else call


def offer(contender: str, prepare: Callable[[], Call]) -> None:
    """Adds a contender that not every model allows."""
    try:
        loops[contender] = waiting(prepare())
    except Exception as error:
        print(f"PyTorch has no {contender!r} for this model: {error!r:.300}", file=sys.stderr)


def prepare_model(request: Message) -> Message:
    loops.clear()
    model, args, kwargs = load(Path(request["folder"]))
    call = functools.partial(model, *args, **kwargs)
    results = samples(pytree.tree_leaves(call()))
    loops["eager"] = waiting(call)  # which also keeps alive the weights that graphs refer to
    if device.type == "cuda":
        offer("graph", lambda: captured(call))
        if any(weight.dim() == 4 and weight.dtype == torch.float32 for weight in model.parameters()):
            loops["eager TF32"] = tf32()(loops["eager"])
            with tf32():
                offer("graph TF32", lambda: captured(call))
    if request["compile"]:
        offer("compiled", lambda: compiled(model, args, kwargs))
    return {"results": results, "contenders": list(loops)}
