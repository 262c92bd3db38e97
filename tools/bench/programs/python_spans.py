"""Makes spans, and prints the thread's CPU time for each: COUNT SHAPE [SESSION]."""

import json
import sys
import time

import wakeline


def plain(count: int) -> None:
    for _ in range(count):
        with wakeline.span("load"):
            pass


def attributed(count: int) -> None:
    for _ in range(count):
        with wakeline.span("load", epoch=3):
            pass


count, loop = int(sys.argv[1]), {"plain": plain, "attributed": attributed}[sys.argv[2]]
if sys.argv[3:]:
    wakeline.Session(sys.argv[3])
start_ns = time.thread_time_ns()
loop(count)
print(json.dumps({"span_ns": (time.thread_time_ns() - start_ns) / count}))
