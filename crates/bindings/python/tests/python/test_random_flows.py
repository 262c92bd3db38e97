"""Seeded programs that mix every way to suspend, cancel and hand over work.

Each is passed the path of names that it is in, and names its own blocks by that path.
"""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from random import Random

import wakeline
from support import Recorded

DEPTH = 5
numbers = itertools.count()


@contextlib.contextmanager
def block(path: str) -> Iterator[str]:
    name = f"{path}/{next(numbers)}"
    with wakeline.span(name), wakeline.scope(name):
        yield name


@contextlib.asynccontextmanager
async def slow_block(path: str) -> AsyncIterator[str]:
    with block(path) as path:
        await pause(path)
        try:
            yield path
        finally:
            await pause(path)


def mark(path: str) -> None:
    with block(path):
        pass


async def pause(path: str) -> None:
    try:
        await asyncio.sleep(0)
    finally:
        mark(path)


def items(path: str, depth: int) -> Generator[None, None, None]:
    with block(path) as path:
        try:
            yield
            if depth:
                yield from items(path, depth - 1)
        finally:
            mark(path)


async def slow_items(path: str, random: Random, depth: int) -> AsyncGenerator[None, None]:
    with block(path) as path:
        try:
            for _ in range(2):
                await work(path, random, depth)
                yield
        finally:
            await pause(path)


async def heartbeats() -> AsyncIterator[None]:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0):
            await asyncio.sleep(600)
    yield


async def work(path: str, random: Random, depth: int) -> None:
    if depth == 0:
        return await pause(path)
    rest = random, depth - 1
    match random.randrange(11):
        case 0:
            name = f"{path}/{next(numbers)}"
            with wakeline.span(name), wakeline.scope(name):
                await work(name, *rest)
                await work(name, *rest)
        case 1:
            async with slow_block(path) as inner:
                await work(inner, *rest)
        case 2:
            await asyncio.gather(work(path, *rest), work(path, *rest), return_exceptions=True)
        case 3:
            with block(path) as inner:
                async with asyncio.TaskGroup() as group:
                    group.create_task(work(inner, *rest))
                    group.create_task(work(inner, *rest))
        case 4:
            with block(path) as inner:
                task = asyncio.create_task(work(inner, *rest))
            for _ in range(random.randrange(4)):
                await pause(path)
            task.cancel()
            await asyncio.wait([task])
        case 5:
            with contextlib.suppress(TimeoutError), block(path) as inner:
                async with asyncio.timeout(0):
                    await work(inner, *rest)
        case 6:
            async with contextlib.aclosing(slow_items(path, *rest)) as stream:
                async for _ in stream:
                    await work(path, *rest)
                    if random.random() < 0.3:
                        break
        case 7:
            with contextlib.closing(items(path, 2)) as steps:
                for _ in itertools.islice(steps, random.randrange(5)):
                    await work(path, *rest)
        case 8:
            with block(path) as inner:
                await asyncio.to_thread(list, map(mark, [inner]))
        case 9:
            with contextlib.suppress(KeyError), contextlib.ExitStack() as stack:
                await work(stack.enter_context(block(path)), *rest)
                raise KeyError
        case 10:
            with block(path) as inner:
                async for _ in heartbeats():
                    mark(inner)
    mark(path)


class RandomFlows(Recorded):
    def test_each_block_is_inside_the_one_that_its_code_is_in(self) -> None:
        async def main() -> None:
            await asyncio.gather(*(work("", Random(seed), DEPTH) for seed in range(80)))

        asyncio.run(main())
        mark("")
        parents = self.parents()
        self.assertGreater(len(parents), 1000)
        wrong = {name: it for name, it in parents.items() if (it or "") != name.rpartition("/")[0]}
        self.assertEqual(wrong, {})
        scopes = self.inspect("scopes", "--strict")["scopes"]
        found = {it["name"]: [None, *it["path"]][-2] for it in scopes if not it["unfinished"]}
        self.assertEqual(found, parents)
