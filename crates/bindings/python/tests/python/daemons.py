"""Ends while daemon threads are inside all that Wakeline puts beneath the program's code."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.pool import ThreadPool

import wakeline


def spin() -> None:
    while True:
        time.sleep(0.001)


async def beat(seconds: float) -> None:
    while True:
        with wakeline.span("beat"):
            await asyncio.create_task(asyncio.sleep(seconds))


class SlowToEnd:
    """Has the threads wake while the interpreter is being finalised."""

    def __del__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        sleep(0.1)


sys.modules["slow to end"] = SlowToEnd()
pool = ThreadPool(1)
with wakeline.span("main"):
    pool.apply_async(spin)
    targets = [spin, wakeline.carry(spin), wakeline.span("decorated")(spin)]
for target in *targets, lambda: asyncio.run(beat(0.001)), lambda: asyncio.run(beat(0)):
    threading.Thread(target=target, daemon=True).start()
time.sleep(0.3)
