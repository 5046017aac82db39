"""Record what PyTorch does with the calls in NAME.calls, as cases in NAME.jsonl.gz.

Usage: python record.py [NAME.calls...]

A line is one call of an overload in Python, such as `add.Tensor(f(2, 3), f(3), alpha=2)`.
`{a,b}` repeats the line with each choice. A leading `!` says that the call must fail, and `~` that
its values are random. `#` starts a comment. These make arguments, and `torch`, `inf` and `nan` are at hand:

    f(*sizes)  float32, normal      d, h, bf  the same in float64, float16, bfloat16
    u(*sizes)  float32 in (0, 1)    b(*sizes) bool
    i(*sizes, lo=-9, hi=10)  int64  t(data)   torch.tensor
"""

import base64
import gzip
import json
import math
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

Json = dict[str, Any]

NAMES: dict[str, Any] = {
    "torch": torch,
    "inf": math.inf,
    "nan": math.nan,
    "f": lambda *sizes: torch.randn(sizes),
    "d": lambda *sizes: torch.randn(sizes, dtype=torch.float64),
    "h": lambda *sizes: torch.randn(sizes).half(),
    "bf": lambda *sizes: torch.randn(sizes).bfloat16(),
    "u": lambda *sizes: torch.rand(sizes) * 0.98 + 0.01,
    "b": lambda *sizes: torch.rand(sizes) < 0.5,
    "i": lambda *sizes, lo=-9, hi=10: torch.randint(lo, hi, sizes),
    "t": torch.tensor,
    "call": lambda *args, **kwargs: (args, kwargs),
}

# The defaults of torch.testing, as rtol and atol.
TOLERANCES = {
    torch.float64: (1e-7, 1e-7),
    torch.float32: (1.3e-6, 1e-5),
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
}


def short(name: object) -> str:
    return str(name).removeprefix("torch.")


def encode(tensor: torch.Tensor) -> str:
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1))
    return base64.b64encode(bytes(flat.untyped_storage().tolist())).decode()


def whole(tensor: torch.Tensor) -> torch.Tensor:
    """Return all of a tensor's storage."""
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())


class Case:
    """One call as it is being written down."""

    def __init__(self, random: bool) -> None:
        self.random = random
        self.owners: list[torch.Tensor] = []  # a view of each input storage
        self.tolerances = [(0.0, 0.0)]

    def storage_of(self, tensor: torch.Tensor) -> int | None:
        return next((n for n, owner in enumerate(self.owners) if torch._C._is_alias_of(owner, tensor)), None)

    def argument(self, tensor: torch.Tensor) -> Json:
        if self.storage_of(tensor) is None:
            self.owners.append(tensor)
        layout = {"shape": tensor.shape, "stride": tensor.stride(), "offset": tensor.storage_offset()}
        return {"tensor": {"storage": self.storage_of(tensor), **layout}}

    def result(self, tensor: torch.Tensor) -> Json:
        self.tolerances.append(TOLERANCES.get(tensor.dtype, (0.0, 0.0)))
        data = {} if self.random else {"data": encode(tensor)}
        value: Json = {"tensor": {"dtype": short(tensor.dtype), "shape": tensor.shape, **data}}
        if (storage := self.storage_of(tensor)) is not None:
            value["alias"] = {"storage": storage, "stride": tensor.stride(), "offset": tensor.storage_offset()}
        return value

    def value(self, x: Any, is_result: bool = False) -> Json | None:
        match x:
            case None:
                return None
            case torch.Tensor():
                return self.result(x) if is_result else self.argument(x)
            case list() | tuple():
                return {"list": [self.value(item, is_result) for item in x]}
            case float():
                return {"float": x if math.isfinite(x) else str(x)}
            case bool() | int() | str():
                return {type(x).__name__: x}
        return {type(x).__name__: short(x)}


def record(line: str) -> Json:
    mark, name, arguments = re.split(r"^([!~]?)([\w.]+)", line)[1:]
    base, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.aten, base), overload or "default")
    torch.manual_seed(zlib.crc32(line.encode()))
    args, kwargs = eval("call" + arguments, dict(NAMES))

    case = Case(random=mark == "~")
    fields: Json = {"id": line, "op": "aten::" + name, "args": [case.value(a) for a in args]}
    fields["kwargs"] = {key: case.value(v) for key, v in kwargs.items()}
    before = [encode(whole(t)) for t in case.owners]
    fields["storages"] = [{"dtype": short(t.dtype), "data": data} for t, data in zip(case.owners, before, strict=True)]
    try:
        results = op(*args, **kwargs)
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        if mark != "!":
            raise SystemExit(f"{line}: {error}") from error
        return {**fields, "error": type(error).__name__}
    if mark == "!":
        raise SystemExit(f"{line}: the call did not fail")

    count = len(op._schema.returns)
    fields["out"] = [case.value(r, is_result=True) for r in ([results] if count == 1 else results or [])]
    after = {n: data for n, t in enumerate(case.owners) if (data := encode(whole(t))) != before[n]}
    fields["after"] = {str(n): None if case.random else data for n, data in after.items()}
    fields["rtol"], fields["atol"] = max(case.tolerances)
    return fields


def expand(line: str) -> Iterator[str]:
    if choices := re.search(r"\{([^{}]*)\}", line):
        for choice in choices[1].split(","):
            yield from expand(line[: choices.start()] + choice + line[choices.end() :])
    elif line:
        yield line


def main() -> None:
    for path in [Path(arg) for arg in sys.argv[1:]] or sorted(Path(__file__).parent.glob("*.calls")):
        lines = [call for line in path.read_text().splitlines() for call in expand(line.partition("#")[0].strip())]
        text = "".join(json.dumps(record(line), separators=(",", ":")) + "\n" for line in lines)
        path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        print(f"{path.name}: {len(lines)} cases")


if __name__ == "__main__":
    main()
