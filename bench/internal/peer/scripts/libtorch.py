"""Builds and loads libtorch.cpp."""

import ctypes
import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

SOURCE = Path(__file__).with_suffix(".cpp")


def build(target: Path) -> None:
    from torch.utils import cpp_extension

    print(f"compiling {target}, once", file=sys.stderr)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(f".{os.getpid()}")
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", str(SOURCE)]
    command += [f"-I{path}" for path in [*cpp_extension.include_paths(), f"{sys.prefix}/include"]]
    command += [f"-L{path}" for path in [*cpp_extension.library_paths(), f"{sys.prefix}/lib"]]
    subprocess.run([*command, "-lc10", "-ltorch_cpu", "-o", str(partial)], check=True, stdout=sys.stderr)
    partial.rename(target)


@functools.cache
def library() -> ctypes.PyDLL:
    digest = hashlib.sha256(SOURCE.read_bytes() + f"{torch.__file__} {torch.__version__}".encode()).hexdigest()
    target = Path(os.environ["BENCH_CACHE"]) / f"libtorch-{digest[:16]}.so"
    if not target.exists():
        build(target)
    loaded = ctypes.PyDLL(str(target))
    loaded.call_boxed.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_bool, ctypes.c_int64]
    loaded.call_small.argtypes = [ctypes.c_char_p, ctypes.c_int64]
    return loaded


@functools.cache
def holder(op: Any) -> Any:
    """Returns an operator that takes what op takes, and keeps it for the C++ loops."""
    name = str(op).replace(".", "_")
    schema = str(op._schema)
    library().define_holder(f"{name}{schema[schema.index('(') : schema.rindex(') -> ')]}) -> ()".encode())
    return getattr(torch.ops.hold, name)
