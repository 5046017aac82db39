"""Times exported models on the CPU with aten, ONNX Runtime and PyTorch, in turns, and checks their results.

Each folder holds model.pt2, input_0.safetensors, output_0.safetensors and tolerance.json.
This script and both interpreters need torch and safetensors; that of ONNX Runtime also needs onnxscript.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

PEERS = ("onnxruntime", "pytorch")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--aten", default="aten", help="the aten command")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", default=sys.executable, metavar="PYTHON", help=f"the interpreter for {peer}")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeat", type=int, default=15, help="calls in each turn")
    parser.add_argument("--turns", type=int, default=3, help="the best turn's median is reported")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "aten-bench", help="for ONNX files")
    return parser.parse_args()


def measure(runner: str, folder: Path, options: argparse.Namespace) -> float:
    """Returns the median milliseconds of one turn, whose results must be right."""
    with tempfile.TemporaryDirectory() as scratch:
        model, source, target = folder / "model.pt2", folder / "input_0.safetensors", Path(scratch) / "out.safetensors"
        if runner == "aten":
            command = [options.aten, "run", model, "--input", source, "--output", target, "--repeat", options.repeat]
        else:
            command = [getattr(options, runner), Path(__file__).with_name("peer.py"), runner, model, source, target]
            command += [options.repeat, options.threads, options.cache]
        environment = {**os.environ, "GOMAXPROCS": str(options.threads)}
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, check=False)
        median = re.search(r"median ([\d.]+) ms", done.stdout)
        if done.returncode != 0 or not median:
            sys.exit(f"{runner} failed on {folder}:\n{done.stderr}")
        torch.testing.assert_close(
            load_file(target),
            load_file(folder / "output_0.safetensors"),
            msg=lambda problem: f"{runner} on {folder}: {problem}",
            **json.loads((folder / "tolerance.json").read_text()),
        )
    return float(median[1])


def main() -> None:
    options = parse()
    runners = ("aten", *PEERS)
    print("| Model | aten, ms | ONNX Runtime | PyTorch | Faster peer / aten |\n|---|---|---|---|---|")
    ratios = []
    for folder in options.folders:
        turns = [[measure(runner, folder, options) for runner in runners] for _ in range(options.turns)]
        best = [min(times) for times in zip(*turns, strict=True)]
        ratios.append(min(best[1:]) / best[0])
        print(f"| {folder.name} | {' | '.join(f'{ms:.2f}' for ms in best)} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
