"""Writes the small models that the tests of package pt2 run, beside this script. It needs PyTorch and safetensors."""

import copy
import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional as F
from torch.utils import _pytree as pytree

Inputs = dict[str, Tensor]


class Images(nn.Module):
    """Convolutions, batch norms, calls in place and a size that must be even."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 16, 3, padding=1), nn.Conv2d(16, 16, 1, bias=False)
        self.norm, self.head = nn.BatchNorm2d(16), nn.Linear(32, 5)
        self.norm.running_mean, self.norm.running_var = torch.randn(16), torch.rand(16) + 0.5

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.norm(self.first(x)).relu_(), 2)
        y = self.second(x)
        y += x
        result: Tensor = self.head(torch.cat([x, y], 1).mean((2, 3)))
        return result


class Text(nn.Module):
    """Tied weights, an RMS norm, grouped queries and a dict of results."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Embedding(20, 16), nn.Linear(16, 20, bias=False)
        self.head.weight = self.embed.weight
        self.gain = nn.Parameter(torch.rand(16) + 0.5)
        self.q, self.k, self.v = nn.Linear(16, 16), nn.Linear(16, 8), nn.Linear(16, 8)

    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Any]:
        x = self.embed(ids)
        h = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.gain
        q, k, v = (f(h).unflatten(-1, (-1, 4)).transpose(1, 2) for f in (self.q, self.k, self.v))
        mixed = F.scaled_dot_product_attention(q, k, v, mask[:, None, None], enable_gqa=True)
        return {"logits": self.head(x + mixed.transpose(1, 2).flatten(2)) / 8, "more": (self.gain, ids.size(1))}


class Counter(nn.Module):
    """State and an input that are changed through views, one of which no alias mark shows."""

    history: Tensor
    step: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("history", torch.zeros(8, 4))
        self.register_buffer("step", torch.zeros(1, dtype=torch.int64), persistent=False)
        self.mix = nn.Linear(4, 4)

    def forward(self, x: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        self.history.type_as(x).t().index_copy_(1, self.step, self.mix(x).relu_().t())
        self.step += 1
        total[1:].add_(x[0, 1:])
        return self.history.sum(0) + total, self.step


class Control(nn.Module):
    """A branch on data, a size from data, an assertion and an autocast region."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(4, 4)

    def forward(self, x: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
        y = torch.cond(x.sum() > 0, lambda t: self.mix(t).tanh(), lambda t: t * 2, (x,))
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 6)
        with torch.autocast("cpu", torch.bfloat16):
            z = self.mix(y)
        return y[:n] * (n // 2), z


def save(name: str, model: nn.Module, cases: list[Inputs], atol: float, shapes: Any = None, core: bool = False) -> None:
    folder = Path(__file__).parent / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    model = copy.deepcopy(model).eval()
    program = torch.export.export(copy.deepcopy(model), (), copy.deepcopy(cases[0]), dynamic_shapes=shapes)
    if core:
        program = program.run_decompositions()
    for module in program.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in module.graph.nodes:  # these hold the paths of this machine
                node.meta.pop("stack_trace", None)
                node.meta.pop("from_node", None)
    torch.export.save(program, folder / "model.pt2", extra_files={"labels.txt": "cat\ndog\n"})
    for k, inputs in enumerate(cases):
        save_file(inputs, folder / f"input_{k}.safetensors")
        with torch.no_grad():
            outputs = pytree.tree_leaves(model(**copy.deepcopy(inputs)))
        named = {str(i): torch.as_tensor(t).detach().clone() for i, t in enumerate(outputs)}
        save_file(named, folder / f"output_{k}.safetensors")
    (folder / "tolerance.json").write_text(json.dumps({"atol": atol, "rtol": 1e-5}) + "\n")


def main() -> None:
    torch.manual_seed(0)
    batch, length = Dim("batch", min=1, max=8), Dim("length", min=3, max=16)
    images = [{"x": torch.randn(n, 3, h, 6)} for n, h in ((2, 8), (1, 4))]
    save("images", Images(), images, 1e-5, {"x": {0: batch, 2: 2 * Dim("half", min=2, max=16)}})

    texts = [{"ids": torch.randint(20, size), "mask": torch.rand(size) > 0.3} for size in ((2, 5), (3, 4))]
    texts[1]["mask"][0] = False
    sizes = {0: batch, 1: length}
    save("text_core", Text(), texts, 1e-5, {"ids": sizes, "mask": sizes}, core=True)

    counter, steps = Counter(), [{"x": torch.randn(1, 4), "total": torch.randn(4)} for _ in range(2)]
    save("counter", counter, steps, 1e-5)
    save("counter_core", counter, steps, 1e-5, core=True)

    choices = [{"x": sign * torch.rand(6, 4), "count": torch.tensor(n)} for sign, n in ((1, 3), (-1, 5))]
    save("control", Control(), choices, 0.02)


if __name__ == "__main__":
    main()
