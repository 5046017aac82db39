"""The PyTorch peer."""

import os
import warnings

import models
import rows
import torch
import torch.utils.deterministic
from protocol import Message, serve
from tensors import device


def describe(_: Message) -> Message:
    if device.type == "cuda":
        where = torch.cuda.get_device_name()
    else:
        where = f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}"
    return {"description": f"PyTorch {torch.__version__} ({where})"}


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(int(os.environ["BENCH_THREADS"]))
    torch.backends.cudnn.allow_tf32 = False
    torch.utils.deterministic.fill_uninitialized_memory = False
    with torch.inference_mode():
        preparations = {"row": rows.prepare_row, "small": rows.prepare_small, "model": models.prepare_model}
        serve({"describe": describe, **preparations})


if __name__ == "__main__":
    main()
