"""PyTorch's device, and its tensors as the protocol carries them."""

import contextlib
import os
from collections.abc import Iterator

import torch
from protocol import Message, positions, sample

device = torch.device(os.environ["BENCH_DEVICE"])


def synchronize() -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


def samples(result: object) -> list[Message]:
    """Returns a sample of each tensor and number in a result."""
    if isinstance(result, bool | int | float):
        result = torch.tensor(result, dtype=torch.float64)
    if isinstance(result, torch.Tensor):
        values = result.reshape(-1)[positions(result.numel())].cpu().double().numpy()
        return [sample(str(result.dtype).removeprefix("torch."), list(result.shape), values)]
    if isinstance(result, list | tuple):
        return [each for item in result for each in samples(item)]
    return []


@contextlib.contextmanager
def tf32() -> Iterator[None]:
    """Gives convolutions PyTorch's default precision, which on CUDA is less than float32. It also decorates."""
    torch.backends.cudnn.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = False
