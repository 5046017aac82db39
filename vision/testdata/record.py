"""Draws the test pictures, and records what Pillow and torchvision make of them."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode, _presets
from torchvision.transforms.v2 import functional as F

HERE = Path(__file__).parent


def draw() -> Image.Image:
    """Returns noise with sharp edges of colour, 53 wide and 38 high."""
    random = np.random.default_rng(0)
    blocks = random.integers(0, 216, (8, 11, 4)).repeat(5, 0).repeat(5, 1)[:38, :53]
    return Image.fromarray((blocks + random.integers(0, 40, blocks.shape)).astype("u1"))


def main() -> None:
    rgba = draw()
    rgb = rgba.convert("RGB")
    rgb.save(HERE / "rgb.png")
    rgba.save(HERE / "rgba.png")
    rgb.convert("L").save(HERE / "grey.png")
    rgb.quantize(16).save(HERE / "palette.png", transparency=0)
    for ratio in ["4:4:4", "4:2:2", "4:2:0"]:
        rgb.save(HERE / f"{ratio.replace(':', '')}.jpg", subsampling=ratio, quality=90)
    files = sorted([*HERE.glob("*.png"), *HERE.glob("*.jpg")])
    results = {file.name: F.pil_to_tensor(Image.open(file).convert("RGB")) for file in files}

    x, preset = results["rgb.png"], _presets.ImageClassification(resize_size=20, crop_size=17)
    results |= {
        "smaller": F.resize(x, [20]),
        "tall": F.resize(x.transpose(1, 2), [9], InterpolationMode.BICUBIC),
        "larger": F.resize(x, [41, 60], InterpolationMode.BICUBIC),
        "many taps": F.resize(x, [2, 3], InterpolationMode.BICUBIC),
        "batch": F.resize(torch.stack([x, x.flip(0)]) / 255, [7, 11]),
        "crop": F.center_crop(x, [15, 20]),
        "padded": F.center_crop(x, [41, 10]),
        "preset": F.normalize(F.center_crop(F.resize(x, [20]), [17]) / 255, preset.mean, preset.std),
        "preset on Pillow": preset(rgb),
    }
    np.savez_compressed(HERE / "expected.npz", **{name: result.numpy() for name, result in results.items()})


if __name__ == "__main__":
    main()
