"""Usage: export.py SUITE PATTERN FOLDER. Exports the matching models of a suite, each to a folder of its own."""

import dataclasses
import functools
import json
import multiprocessing
import os
import re
import sys
import warnings
from pathlib import Path

import torch
from safetensors.torch import save_file
from zoo import SUITES, Case


def export(root: Path, case: Case) -> str:
    folder = root / case.name
    if (folder / "case.json").exists():
        return f"{folder} is there already"
    folder.mkdir(parents=True, exist_ok=True)
    inputs = case.inputs()
    torch.export.save(torch.export.export(case.model(), (), inputs), folder / "model.pt2")
    save_file(inputs, folder / "input_0.safetensors")
    (folder / "case.json").write_text(json.dumps(dataclasses.asdict(case)))
    return f"exported {folder}"


def main(suite: str, pattern: str, root: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    cases = [case for case in SUITES[suite] if re.search(pattern, case.name)]
    if not cases:
        sys.exit(f"no model matches; there are {', '.join(case.name for case in SUITES[suite])}")
    # Forked workers share the imports, which take longer than most exports.
    with multiprocessing.get_context("fork").Pool(min(len(cases), int(os.environ["BENCH_THREADS"]))) as pool:
        for message in pool.imap_unordered(functools.partial(export, Path(root)), cases):
            print(message, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
