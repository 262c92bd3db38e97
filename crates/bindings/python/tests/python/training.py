"""A loop whose loader is late for one step: `training.py process|generator|asyncio|plain`."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ProcessPoolExecutor

import wakeline

STEPS = range(400, 420)


def delay(step: int) -> float:
    return 1 if step == 412 else 0


def train() -> None:
    with wakeline.span("train"):
        end = time.thread_time() + 0.015
        while time.thread_time() < end:
            sum(range(1000))


def with_process() -> None:
    with ProcessPoolExecutor(1) as loader:
        loader.submit(time.sleep, 0).result()
        for step in STEPS:
            with wakeline.span("step", round=step):
                with wakeline.span("load"):
                    loader.submit(time.sleep, delay(step)).result()  # process
                train()


def with_generator() -> None:
    @wakeline.span("load")
    def batches() -> Iterator[None]:
        for step in STEPS:
            time.sleep(delay(step))  # generator
            yield

    loader = batches()
    for step in STEPS:
        with wakeline.span("step", round=step):
            next(loader)
            train()


async def with_asyncio() -> None:
    async def heartbeat() -> None:
        while True:
            with wakeline.span("beat"):
                await asyncio.sleep(0.01)

    async def load(step: int) -> AsyncIterator[None]:
        with wakeline.span("load"):
            async for _ in stopped_at_its_yield():
                await asyncio.sleep(delay(step))  # asyncio
        yield

    async def stopped_at_its_yield() -> AsyncIterator[None]:
        with wakeline.span("bystander"):
            yield

    beats = asyncio.create_task(heartbeat())
    for step in STEPS:
        with wakeline.span("step", round=step):
            async for _ in load(step):
                train()
    beats.cancel()


async def without_rounds() -> None:
    async def wait(name: str, seconds: float, times: int) -> None:
        for _ in range(times):
            with wakeline.span(name):
                await asyncio.sleep(seconds)

    beats = asyncio.create_task(wait("beat", 0.01, 10_000))
    await wait("download", 0.5, 1)
    with wakeline.span("all"):
        await asyncio.gather(wait("part", 0.5, 1))
    beats.cancel()


if __name__ == "__main__":
    ways = {"process": with_process, "generator": with_generator}
    ways["plain"] = lambda: asyncio.run(without_rounds())
    ways.get(sys.argv[1], lambda: asyncio.run(with_asyncio()))()
