"""Code objects that take each other's addresses, and differ in one respect at a time."""

import gc
import types

from witness import testify

addresses = set()


def run(file="/a.py", name="f", first=1, gap=0):
    source = "\n" * first + f"def {name}():\n pass\n" + "\n" * gap + " testify()"
    code = compile(source, file, "exec").co_consts[0]
    addresses.add(id(code))
    types.FunctionType(code, {"testify": testify})()
    # Without a GIL, only the collector frees code.
    if len(addresses) < 200:
        gc.collect(0)


for turn in range(200):
    run(file=f"/{turn % 7}.py")
for turn in range(200):
    run(name=f"f{turn % 7}")
for turn in range(200):
    run(first=turn % 7)
for turn in range(200):
    run(gap=3 + turn % 7)
assert len(addresses) < 200, "addresses were not reused"


def first():
    testify()


def second():
    # The same instructions, a line further on.
    testify()


# Here only one object is made anew, and each value lasts until its walk has been remembered.
TABLE = "co_linetable" if hasattr(first.__code__, "co_linetable") else "co_lnotab"
tables = [bytearray(getattr(function.__code__, TABLE)) for function in (first, second)]
for change in [
    lambda step: {"co_filename": f"/{step}.py"},
    lambda step: {"co_firstlineno": step + 1},
    lambda step: {TABLE: bytes(tables[step % 2])},
]:
    for turn in range(200):
        types.FunctionType(first.__code__.replace(**change(turn // 50)), globals())()

# More code than a thread's cache holds.
for turn in range(2500):
    run(file=f"/{turn}/{'x' * 4000}.py")
