"""Writes WAY.dat inside a span WAY, and passes a chain of tasks through each kind of process."""

import asyncio
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import wakeline


def save(way: str) -> None:
    Path(f"{way}.dat").write_text("x")


async def save_soon(way: str) -> None:
    await asyncio.sleep(0)
    save(way)


async def main() -> None:
    with wakeline.span("task"):
        task = asyncio.create_task(save_soon("task"))
    with wakeline.span("thread"):
        await asyncio.to_thread(save, "thread")
    await task


def items() -> Iterator[None]:
    with wakeline.span("generator"):
        yield
        save("generator")


def work(link: bytes, task: bytes) -> wakeline.Task:
    with wakeline.span("work", parent=wakeline.Link(link)), wakeline.Task(task).run():
        return wakeline.task("answer", after=wakeline.Task(task))


if __name__ == "__main__":
    asyncio.run(main())
    with wakeline.span("consumer"):
        for _ in items():
            save("consumer")
    with wakeline.span("step") as step:
        link = bytes(step.link())
    answer = None
    for method in "fork", "spawn", "forkserver":
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            with wakeline.span(method):
                pool.submit(save, method).result()
            answer = pool.submit(work, link, bytes(wakeline.task("ask", after=answer))).result()
            with answer.run():
                pass
