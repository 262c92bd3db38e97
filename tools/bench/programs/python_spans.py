"""Makes spans, and prints the thread's CPU time for each: COUNT SHAPE [SESSION].

It also times an empty `with`, of a context manager that is made once and does nothing.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext

import wakeline


def plain(count: int) -> None:
    for _ in range(count):
        with wakeline.span("load"):
            pass


def attributed(count: int) -> None:
    for _ in range(count):
        with wakeline.span("load", epoch=3):
            pass


def empty(count: int) -> None:
    nothing = nullcontext()
    for _ in range(count):
        with nothing:
            pass


def time_ns(loop: Callable[[int], None], count: int) -> float:
    start_ns = time.thread_time_ns()
    loop(count)
    return (time.thread_time_ns() - start_ns) / count


count, loop = int(sys.argv[1]), {"plain": plain, "attributed": attributed}[sys.argv[2]]
if sys.argv[3:]:
    wakeline.Session(sys.argv[3])
print(json.dumps({"empty_ns": time_ns(empty, count), "span_ns": time_ns(loop, count)}))
