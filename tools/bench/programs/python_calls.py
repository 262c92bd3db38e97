"""python_calls.py LIBRARY FOLDER DEPTH CALLS

Alternates batches of 1-byte writes through libc and as bare system calls, from DEPTH Python
frames. Each frame is a different function in a different file, with lines before its call.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

BATCH = 500

STAGE = """
def process_stage_{number}(work):
    settings = dict(stage={number}, retries=3, names=[str(n) for n in range(3)])
    if settings["retries"] < 0 or not settings["names"]:
        raise ValueError(f"stage {{settings['stage']}} has nothing to do")
    for name in settings["names"]:
        settings[name] = len(name) + settings["retries"] * settings["stage"]
    return inner(work)
"""

Work = Callable[[], None]


def measure() -> None:
    library = ctypes.CDLL(sys.argv[1])
    ways = {"libc_ns": library.through_libc, "raw_ns": library.raw}
    files = {name: os.open(f"{sys.argv[2]}/{name}", os.O_WRONLY | os.O_CREAT) for name in ways}
    spent = dict.fromkeys(ways, 0)
    for _ in range(int(sys.argv[4]) // BATCH):
        for name, write in ways.items():
            fd = files[name]
            start = time.thread_time_ns()
            for _ in range(BATCH):
                write(fd)
            spent[name] += time.thread_time_ns() - start
    print(json.dumps(spent))


def nest(stages: int) -> Callable[[Work], None]:
    """A function that calls its argument from `stages` frames down."""

    def innermost(work: Work) -> None:
        work()

    outermost: Callable[[Work], None] = innermost
    for number in range(stages - 1):
        scope: dict[str, Any] = {"inner": outermost}
        file = f"/home/user/projects/simulation/src/pipeline/stages/stage_{number}.py"
        exec(compile(STAGE.format(number=number), file, "exec"), scope)
        outermost = scope[f"process_stage_{number}"]
    return outermost


# This module and `measure` are two of the frames.
nest(int(sys.argv[3]) - 2)(measure)
