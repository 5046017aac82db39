"""Trains the digit classifier, and writes digits.pt2 and images.safetensors beside this file.

It needs torch, safetensors and scikit-learn, and takes a few seconds.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from sklearn.datasets import load_digits
from torch import Tensor, nn

HERE = Path(__file__).parent
HELD_OUT = 300


class Classifier(nn.Module):
    """Gives the probability of each digit, for 8×8 images with values from 0 to 16."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.3), nn.Linear(32 * 4 * 4, 10)),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images.unsqueeze(1) / 16).softmax(1)


def train(images: Tensor, labels: Tensor) -> Classifier:
    model = Classifier()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for _ in range(20):
        for batch in torch.randperm(len(images)).split(64):
            optimizer.zero_grad()
            nn.functional.nll_loss(model(images[batch]).log(), labels[batch]).backward()
            optimizer.step()
    model.eval()
    return model


def main() -> None:
    torch.manual_seed(0)
    data = load_digits()
    images, labels = torch.tensor(data.images, dtype=torch.float32), torch.tensor(data.target)
    model = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    print(f"right on {(model(images).argmax(1) == labels).sum()} of {HELD_OUT} images that it was not trained on")

    batch = torch.export.Dim("batch")
    program = torch.export.export(model, (images[:2].clone(),), dynamic_shapes={"images": {0: batch}})
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # which names this machine's folders
    torch.export.save(program, HERE / "digits.pt2")

    # The first held-out image of each digit, in order.
    samples = torch.stack([images[labels == digit][0] for digit in range(10)])
    save_file({"images": samples}, HERE / "images.safetensors")
    print("PyTorch reads them as", *model(samples).max(1), sep="\n")


if __name__ == "__main__":
    main()
