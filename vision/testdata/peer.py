"""Times torchvision on the rows of BenchmarkConversions that it has a counterpart for."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial

import torch
from PIL import Image
from torchvision.transforms.v2 import functional as F


def report(name: str, convert: Callable[[], object]) -> None:
    print(f"{name:28}{statistics.median(timeit.repeat(convert, number=1, repeat=100)) * 1e3:.3f} ms")


def image_net(x: torch.Tensor) -> torch.Tensor:
    x = F.to_dtype(F.center_crop(F.resize(x, [256]), [224]), torch.float32, scale=True)
    return F.normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@torch.inference_mode()
def main() -> None:
    pixels = torch.randint(256, (1080, 1920, 3), dtype=torch.uint8)
    report("FromImage", partial(F.pil_to_tensor, Image.fromarray(pixels.numpy())))
    interleaved = pixels.permute(2, 0, 1)
    for name, x in {"interleaved": interleaved, "planar": interleaved.contiguous()}.items():
        report(f"Resize/{name}", partial(F.resize, x, [256]))
        report(f"ResizeBicubic/{name}", partial(F.resize, x, [256], F.InterpolationMode.BICUBIC))
        report(f"ToImage/{name}", partial(F.to_pil_image, x))
        report(f"ImageNet/{name}", partial(image_net, x))


if __name__ == "__main__":
    main()
