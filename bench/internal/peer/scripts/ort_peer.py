"""The ONNX Runtime peer. It does not import PyTorch, whose threads would be in its way."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
from protocol import Message, loops, positions, sample, serve
from safetensors.numpy import load_file

THREADS = int(os.environ["BENCH_THREADS"])


def converted(folder: Path) -> Path:
    source = (folder / "model.pt2").resolve()
    digest = hashlib.sha256(f"{source} {source.stat().st_mtime_ns}".encode()).hexdigest()
    target = Path(os.environ["BENCH_CACHE"]) / f"{folder.name}-{digest[:16]}.onnx"
    if not target.exists():
        print(f"converting to {target}, once", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        script = Path(__file__).with_name("archive.py")
        done = subprocess.run([sys.executable, script, folder, target], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"no conversion to ONNX: {done.stderr.strip().splitlines()[-1]}")
    return target


def prepare_model(request: Message) -> Message:
    loops.clear()
    folder = Path(request["folder"])
    inputs = load_file(folder / "input_0.safetensors")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if os.cpu_count() != THREADS:  # left alone, it takes every core and pins its threads
        options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(converted(folder), options, providers=["CPUExecutionProvider"])

    def loop(calls: int) -> None:
        for _ in range(calls):
            session.run(None, inputs)

    loops["ONNX Runtime"] = loop
    outputs = session.run(None, inputs)
    results = [sample(str(y.dtype), list(y.shape), y.reshape(-1)[positions(y.size)]) for y in outputs]
    return {"results": results, "contenders": list(loops)}


if __name__ == "__main__":
    serve({"describe": lambda _: {"description": f"ONNX Runtime {onnxruntime.__version__}"}, "model": prepare_model})
