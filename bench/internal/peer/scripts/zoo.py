"""The models that the benchmark exports, with seeded random weights."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from decoder import Decoder
from torch import Tensor, nn
from torchvision import models

Inputs = dict[str, Tensor]


def images(batch: int, _: int) -> Inputs:
    return {"x": torch.randn(batch, 3, 224, 224)}


def tokens(batch: int, length: int) -> Inputs:
    return {"input_ids": torch.randint(30000, (batch, length))}


def padded_tokens(batch: int, length: int) -> Inputs:
    lengths = torch.randint(length // 2, length, (batch, 1))
    return tokens(batch, length) | {"attention_mask": (torch.arange(length) < lengths).long()}


def calibrated(model: nn.Module) -> nn.Module:
    """Gives batch norms the statistics of a batch, without which activations vanish or overflow."""
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        # With no shift, a deep random network magnifies rounding errors until they hide real ones.
        nn.init.constant_(norm.weight, 0.5)
        nn.init.constant_(norm.bias, 0.5)
    model.train()(torch.randn(2, 3, 224, 224))
    return model


def vit() -> nn.Module:
    model = models.vit_b_16()
    nn.init.normal_(model.heads.head.weight, std=0.02)  # which starts as zeros
    return model


def bert(width: int, layers: int) -> nn.Module:
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    return transformers.BertModel(transformers.BertConfig(**sizes, use_cache=False))


ARCHITECTURES: dict[str, tuple[Callable[[], nn.Module], Callable[[int, int], Inputs]]] = {
    "resnet50": (lambda: calibrated(models.resnet50()), images),
    "mobilenet_v2": (lambda: calibrated(models.mobilenet_v2()), images),
    "vit": (vit, images),
    "minilm": (lambda: bert(384, 6), padded_tokens),
    "bert_base": (lambda: bert(768, 12), padded_tokens),
    "gpt2": (lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False)), tokens),
    "decode": (Decoder, tokens),
}


@functools.lru_cache(maxsize=1)
def original(architecture: str) -> nn.Module:
    torch.manual_seed(0)
    with torch.no_grad():
        return ARCHITECTURES[architecture][0]().eval()


@dataclass(frozen=True)
class Case:
    """A model at one size and dtype."""

    architecture: str
    batch: int
    length: int
    dtype: str

    @property
    def name(self) -> str:
        return f"{self.architecture}-{self.dtype}-b{self.batch}"

    def model(self) -> nn.Module:
        return copy.deepcopy(original(self.architecture)).to(getattr(torch, self.dtype))

    def inputs(self) -> Inputs:
        torch.manual_seed(1)
        inputs = ARCHITECTURES[self.architecture][1](self.batch, self.length)
        return {name: x.to(getattr(torch, self.dtype)) if x.is_floating_point() else x for name, x in inputs.items()}


SUITES = {
    "cpu": [
        Case("resnet50", 1, 0, "float32"),
        Case("mobilenet_v2", 2, 0, "float32"),
        Case("minilm", 2, 128, "float32"),
        Case("gpt2", 2, 32, "float32"),
        Case("vit", 2, 0, "float32"),
        Case("decode", 1, 1, "float32"),
        Case("decode", 1, 1, "bfloat16"),
    ],
    "gpu": [
        Case("decode", 1, 1, "float16"),
        *(
            Case(architecture, batch, 128, dtype)
            for architecture in ("gpt2", "bert_base", "resnet50", "minilm", "mobilenet_v2")
            for dtype in ("float32", "float16")
            for batch in (1, 32)
        ),
    ],
}
