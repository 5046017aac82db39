"""Usage: archive.py FOLDER TARGET. Converts the archive in a model's folder to ONNX."""

import re
import sys
import zipfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.utils import _pytree as pytree


def stand_in(name: str) -> None:
    """Registers a container for a class of outputs whose library is not imported."""
    container = type("Outputs", (), {})

    def pack(values: Any, context: Any) -> Any:
        outputs = container()
        outputs.parts = list(values), context
        return outputs

    pytree.register_pytree_node(container, lambda outputs: outputs.parts, pack, serialized_type_name=name)


def load(folder: Path) -> torch.export.ExportedProgram:
    with zipfile.ZipFile(folder / "model.pt2") as archive:
        program = next(archive.read(name) for name in archive.namelist() if name.endswith("models/model.json"))
    for name in set(re.findall(r'type\\": \\"([\w.]+)', program.decode())) - set(pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE):
        stand_in(name)
    return torch.export.load(folder / "model.pt2")


def arguments(program: torch.export.ExportedProgram, inputs: dict[str, torch.Tensor]) -> tuple[Any, Any]:
    """Returns the positional and keyword arguments that hold a program's named inputs."""
    flat = [inputs[str(name)] for name in program.graph_signature.user_inputs]
    args, kwargs = pytree.tree_unflatten(flat, program.call_spec.in_spec)
    return args, kwargs


def convert(folder: Path, target: Path) -> None:
    from onnxscript import optimizer

    program = load(folder)
    args, kwargs = arguments(program, load_file(folder / "input_0.safetensors"))
    converted: Any = torch.onnx.export(program, args, kwargs=kwargs, verbose=False)
    pairs = zip(converted(*args, **kwargs), pytree.tree_leaves(program.module()(*args, **kwargs)), strict=True)
    if not all(torch.allclose(a, b, rtol=1e-2, atol=1e-2) for a, b in pairs):
        # The converter's rewrites give ResNet-50 wrong results. With constants folded, the runtime makes them itself.
        converted = torch.onnx.export(program, args, kwargs=kwargs, verbose=False, optimize=False)
        optimizer.fold_constants(converted.model)
        optimizer.remove_unused_nodes(converted.model)
    partial = target.with_suffix(".partial")
    converted.save(partial, external_data=False)
    partial.rename(target)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
