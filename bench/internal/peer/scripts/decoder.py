"""A Llama of 135M parameters that decodes one token a call, with its key-value cache in buffers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

VOCABULARY, WIDTH, HIDDEN, LAYERS = 49152, 576, 1536, 30
HEADS, KEY_HEADS, HEAD = 9, 3, 64
CONTEXT = 256


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.chunk(2, -1)
    return x * cos + torch.cat([-high, low], -1) * sin


class Layer(nn.Module):
    keys: Tensor
    values: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.RMSNorm(WIDTH, 1e-5), nn.RMSNorm(WIDTH, 1e-5)
        self.q, self.k, self.v = (nn.Linear(WIDTH, n * HEAD, bias=False) for n in (HEADS, KEY_HEADS, KEY_HEADS))
        self.out = nn.Linear(HEADS * HEAD, WIDTH, bias=False)
        self.gate, self.up = nn.Linear(WIDTH, HIDDEN, bias=False), nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)
        self.register_buffer("keys", torch.randn(1, KEY_HEADS, CONTEXT, HEAD))
        self.register_buffer("values", torch.randn(1, KEY_HEADS, CONTEXT, HEAD))

    def forward(self, x: Tensor, position: Tensor, cos: Tensor, sin: Tensor, seen: Tensor) -> Tensor:
        h = self.attention_norm(x)
        q, k, v = (project(h).view(1, 1, -1, HEAD).transpose(1, 2) for project in (self.q, self.k, self.v))
        self.keys.index_copy_(2, position, rotate(k, cos, sin))
        self.values.index_copy_(2, position, v)
        h = F.scaled_dot_product_attention(rotate(q, cos, sin), self.keys, self.values, seen, enable_gqa=True)
        x = x + self.out(h.transpose(1, 2).flatten(2))
        h = self.mlp_norm(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class Decoder(nn.Module):
    """Starts with half of its context filled, and wraps around at the end, so it can be called any number of times."""

    position: Tensor
    cos: Tensor
    sin: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.RMSNorm(WIDTH, 1e-5)
        angles = torch.outer(torch.arange(CONTEXT), 1e4 ** -(torch.arange(0, HEAD, 2) / HEAD)).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.register_buffer("position", torch.tensor([CONTEXT // 2]))

    def forward(self, input_ids: Tensor) -> Tensor:
        position = self.position
        cos, sin = self.cos.index_select(0, position), self.sin.index_select(0, position)
        seen = (torch.arange(CONTEXT, device=position.device) <= position).view(1, 1, 1, CONTEXT)
        x = self.embedding(input_ids)
        for layer in self.layers:
            x = layer(x, position, cos, sin, seen)
        position.copy_((position + 1) % CONTEXT)
        return F.linear(self.norm(x), self.embedding.weight)
