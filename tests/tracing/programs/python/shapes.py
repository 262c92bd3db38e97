"""Every way of being called that the interpreter treats differently."""

import asyncio
import atexit
import sys
import textwrap
import threading

from witness import testify


class Record:
    def __init__(self):
        testify()

    @property
    def size(self):
        return (lambda: [testify() for _ in range(2)])()

    def __getitem__(self, key):
        testify()


class Farewell:
    def __del__(self, testify=testify):
        testify()


def inner():
    try:
        yield testify()
    finally:
        testify()


def outer():
    yield from inner()


async def leaf():
    await asyncio.sleep(0)
    testify()


async def branch():
    await asyncio.gather(leaf(), leaf())
    await leaf()


def descend(depth):
    return descend(depth - 1) if depth else testify()


def watch(frame, event, argument):
    if event == "line":
        testify()
    return watch


class Name(str):
    pass


# Often enough for the interpreter to specialise and inline each of these.
for _ in range(80):
    record = Record()
    _ = record.size, record[0]
    list(outer())
    for _ in outer():
        pass
next(outer())
sorted([1], key=lambda _: testify())
asyncio.run(branch())

threads = [threading.Thread(target=descend, args=(depth,)) for depth in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
descend(900)

# Characters of each width that Python stores.
for name in ["größe", "данные", "\U00020000"]:
    for file in [f"/source/{name}.py", Name(f"/source/{name}.py")]:
        exec(compile(f"def {name}(): testify()\n{name}()", file, "exec"))

# Steps too long for one entry of a line table, both forwards and backwards.
far = "\n" * 70_000
exec(compile(f"{far}str({far}testify(){far}).join(map(testify, ()))\ntestify()", "/far.py", "exec"))
exec(compile(f"(lambda _: testify())({far}1{far})", "/back.py", "exec"))

# The line tables of real code.
sys.settrace(watch)
textwrap.shorten("a few words to wrap " * 3, 30)
textwrap.dedent("  one\n    two\n")
sys.settrace(None)

atexit.register(testify)
farewell = Farewell()
