"""Exports an image classifier, with its labels and its preparation of pictures.

    python export.py                    # trains the small model beside this file
    python export.py resnet50 r50.pt2   # any of torchvision's classifiers, whose weights it downloads

It needs torch and torchvision.
"""

import argparse
import json
import random
from pathlib import Path

import torch
import torchvision
from PIL import Image, ImageDraw
from torch import nn
from torchvision.transforms._presets import ImageClassification

HERE = Path(__file__).parent
SIDES = {"circle": 60, "square": 4, "triangle": 3}


def draw(shape: str, width: int, height: int) -> Image.Image:
    """Returns a light shape on a dark ground, in random colours and at a random angle."""
    picture = Image.new("RGB", (width, height), tuple(random.choices(range(90), k=3)))
    x, y, radius = (height * random.uniform(*span) for span in [(-0.05, 0.05), (-0.05, 0.05), (0.25, 0.38)])
    fill = tuple(random.choices(range(130, 256), k=3))
    around = (width / 2 + x, height / 2 + y, radius)
    ImageDraw.Draw(picture).regular_polygon(around, SIDES[shape], random.randrange(360), fill)
    return picture


def train(prepare: ImageClassification) -> nn.Module:
    model = nn.Sequential()
    for inputs, outputs in [(3, 8), (8, 16), (16, 32)]:
        model += nn.Sequential(nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU())
    model += nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, len(SIDES)))
    images = torch.stack([prepare(draw(shape, 96, 72)) for shape in list(SIDES) * 500])
    labels = torch.arange(len(SIDES)).repeat(500)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for _ in range(10):
        for batch in torch.randperm(len(images)).split(50):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    return model


def export(model: nn.Module, prepare: ImageClassification, labels: list[str], path: Path) -> None:
    crop = prepare.crop_size[0]
    program = torch.export.export(model.eval(), (torch.zeros(1, 3, crop, crop),))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # which names this machine's folders
    preset = {"Resize": prepare.resize_size[0], "Crop": crop, "Mean": prepare.mean, "Std": prepare.std}
    preset["Interpolation"] = ["bilinear", "bicubic"].index(prepare.interpolation.value)
    torch.export.save(program, path, extra_files={"classify.json": json.dumps({"Preset": preset, "Labels": labels})})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", help="one of torchvision's classifiers")
    parser.add_argument("output", nargs="?", type=Path, default=Path("model.pt2"))
    parser.add_argument("--untrained", action="store_true", help="use seeded weights, and download nothing")
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    if args.name:
        weights = torchvision.models.get_model_weights(args.name).DEFAULT
        model = torchvision.models.get_model(args.name, weights=None if args.untrained else weights)
        export(model, weights.transforms(), weights.meta["categories"], args.output)
        return
    prepare = ImageClassification(resize_size=36, crop_size=32)
    model = train(prepare)
    export(model, prepare, list(SIDES), HERE / "shapes.pt2")
    for shape, suffix in zip(SIDES, ["png", "png", "jpg"], strict=True):
        draw(shape, 320, 240).save(path := HERE / f"{shape}.{suffix}")
        print("PyTorch gives", path.name, model(prepare(Image.open(path))[None]).softmax(1).tolist())


if __name__ == "__main__":
    main()
