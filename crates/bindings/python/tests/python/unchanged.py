"""Goes on with a frozen exception, with many forks' gauges, and while the interpreter ends."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import wakeline


@dataclass(frozen=True)
class FrozenError(Exception):
    code: int


def fail():
    raise FrozenError(1)


def sink():
    try:
        yield
    finally:
        with wakeline.span("flush"):
            print("flushed")


with wakeline.span("outer"), ThreadPoolExecutor(1) as pool:
    if isinstance(pool.submit(fail).exception(), FrozenError):
        print("handled", flush=True)

for number in range(260):
    if os.fork() == 0:
        try:
            wakeline.Gauge(f"of worker {number}").set(1)
            os._exit(0)
        finally:
            os._exit(1)
    assert os.wait()[1] == 0
print("forked")

still_open = sink()
next(still_open)
