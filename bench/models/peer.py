"""Runs one exported model on a peer, as `aten run` would, and prints its median time.

Usage: peer.py {pytorch,onnxruntime} MODEL.pt2 INPUT OUTPUT REPEAT THREADS CACHE

ONNX Runtime gets the model by way of torch.onnx.export, whose result is kept in the folder CACHE.
"""

import hashlib
import re
import statistics
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch.utils import _pytree as pytree

Tensors = dict[str, torch.Tensor]
Runner = Callable[[], list[Any]]


def load(model: Path) -> torch.export.ExportedProgram:
    """Loads an archive, with stand-ins for the classes of the transformers library that hold its results."""
    with zipfile.ZipFile(model) as archive:
        text = archive.read(next(name for name in archive.namelist() if name.endswith("models/model.json"))).decode()
    for name in set(re.findall(r"transformers\.modeling_outputs\.\w+", text)):
        holder = type("Results", (dict,), {})
        pytree.register_pytree_node(
            holder,
            lambda results: (list(results.values()), list(results)),
            lambda values, keys: dict(zip(keys, values, strict=True)),
            serialized_type_name=name,
        )
    return torch.export.load(model)


def pytorch(model: Path, inputs: Tensors) -> Runner:
    """Returns a call of the graph in eager mode."""
    program = load(model)
    signature = program.graph_signature
    state = {**program.state_dict, **program.constants}
    arguments = [state[spec.target] if spec.target else inputs[spec.arg.name] for spec in signature.input_specs]
    return lambda: list(program.graph_module(*arguments))


def onnxruntime(model: Path, inputs: Tensors, threads: int, cache: Path) -> Runner:
    """Returns a call of a session with every graph optimisation, as is the default."""
    import onnxruntime as ort

    stamp = f"{model.resolve()} {model.stat().st_mtime_ns}"
    converted = cache / f"{hashlib.sha256(stamp.encode()).hexdigest()[:16]}.onnx"
    if not converted.exists():
        cache.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(load(model), f=converted, dynamo=True, verbose=False)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(converted, options)
    feed = {argument.name: inputs[argument.name].numpy() for argument in session.get_inputs()}
    return lambda: list(session.run(None, feed))


def main() -> None:
    peer, model, source, target, repeat, threads, cache = sys.argv[1:]
    torch.set_num_threads(int(threads))
    inputs = load_file(source)
    if peer == "pytorch":
        run = pytorch(Path(model), inputs)
    else:
        run = onnxruntime(Path(model), inputs, int(threads), Path(cache))
    times = []
    with torch.inference_mode():
        outputs = run()
        for _ in range(int(repeat)):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    save_file({str(i): torch.as_tensor(output).contiguous().clone() for i, output in enumerate(outputs)}, target)
    print(f"median {statistics.median(times) * 1000:.3f} ms")


if __name__ == "__main__":
    main()
