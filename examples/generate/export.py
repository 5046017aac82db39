"""Trains a small Llama-like model of bytes on the lines of a text, and exports it with its key-value cache.

    python export.py                      # writes proverbs.pt2 beside this file
    python export.py lines.txt my.pt2

It needs torch, and takes a few seconds.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HERE = Path(__file__).parent
BYTES, WIDTH, HEADS, LAYERS, CONTEXT = 256, 32, 2, 2, 64
HEAD = WIDTH // HEADS


def rotate(x: Tensor, positions: Tensor) -> Tensor:
    angles = positions[:, None] * 1e3 ** -(torch.arange(0, HEAD, 2) / HEAD)
    low, high = x.chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)


class Layer(nn.Module):
    keys: Tensor
    values: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH, bias=False))
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)
        self.mlp = nn.Sequential(nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH))
        # A buffer that forward changes becomes the state of a pt2.Session.
        self.register_buffer("keys", torch.zeros(1, HEADS, CONTEXT, HEAD))
        self.register_buffer("values", torch.zeros(1, HEADS, CONTEXT, HEAD))

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        q, k, v = self.attend(x).unflatten(-1, (3 * HEADS, HEAD)).transpose(1, 2).chunk(3, 1)
        q, k = rotate(q, positions), rotate(k, positions)
        if not self.training:
            k, v = self.keys.index_copy_(2, positions, k), self.values.index_copy_(2, positions, v)
        seen = torch.arange(k.shape[2]) <= positions[:, None]
        x = x + self.mix(F.scaled_dot_product_attention(q, k, v, seen).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Decoder(nn.Module):
    """Takes tokens[1, n] at positions[n], and gives the logits of what follows each."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BYTES, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.RMSNorm(WIDTH)
        nn.init.normal_(self.embedding.weight, std=0.2)

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x, positions)
        return F.linear(self.norm(x), self.embedding.weight)


def train(lines: list[bytes]) -> Decoder:
    """Each line comes after a newline and ends with one."""
    rows = [torch.tensor(list(b"\n" + line + b"\n")[: CONTEXT + 1]) for line in lines]
    text = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
    model = Decoder()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for _ in range(250):
        batch = text[torch.randperm(len(text))[:32]]
        optimizer.zero_grad()
        logits = model(batch[:, :-1].clamp(min=0), torch.arange(batch.shape[1] - 1))
        F.cross_entropy(logits.transpose(1, 2), batch[:, 1:], ignore_index=-1).backward()
        optimizer.step()
    model.eval().requires_grad_(False)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", nargs="?", type=Path, default=HERE / "proverbs.txt")
    parser.add_argument("output", nargs="?", type=Path)
    args = parser.parse_args()
    torch.manual_seed(0)
    model = train(args.text.read_bytes().splitlines())
    n = torch.export.Dim("n", max=CONTEXT)
    example = (torch.zeros(1, 4, dtype=torch.int64), torch.arange(4))
    program = torch.export.export(model, example, dynamic_shapes=({1: n}, {0: n}))
    for node in program.graph.nodes:
        node.meta = {"val": node.meta.get("val")}  # the rest is large, and names this machine's folders
    torch.export.save(program, args.output or args.text.with_suffix(".pt2"))


if __name__ == "__main__":
    main()
