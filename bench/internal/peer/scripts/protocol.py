"""The peer's end of the conversation: a line of JSON for each request, and one for each reply."""

import base64
import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

Message = dict[str, Any]
Loop = Callable[[int], object]  # makes that many calls, and waits for the device

SAMPLES = 2048
loops: dict[str, Loop] = {}  # what can be timed now, by the name of the contender


def positions(n: int) -> slice:
    """Returns which of n elements are compared. It agrees with Sample in sample.go."""
    step = n // SAMPLES | 1
    return slice((n - 1) % step if n else 0, n, step)


def sample(dtype: str, sizes: list[int], values: NDArray[Any]) -> Message:
    data = base64.b64encode(values.astype("<f8").tobytes()).decode()
    return {"dtype": dtype, "sizes": sizes, "values": data}


def time_loop(request: Message) -> Message:
    loop = loops[request["contender"]]
    if request["warm"]:
        loop(request["warm"])
    start = time.perf_counter_ns()
    loop(request["calls"])
    return {"nanoseconds": time.perf_counter_ns() - start}


def serve(handlers: Mapping[str, Callable[[Message], Message]]) -> None:
    # Libraries print on standard output, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    handlers = {"time": time_loop, **handlers}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = handlers[request["verb"]](request["body"])
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        print(json.dumps(reply), file=replies, flush=True)
