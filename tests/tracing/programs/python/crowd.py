"""Threads that start on the same fresh code together, of which each may get a copy."""

import threading

from witness import testify

THREADS, ROUNDS = 40, 5
SOURCE = "def work():\n for _ in range(20):\n  testify()\n testify()"
barrier = threading.Barrier(THREADS)
spaces = [{"testify": testify} for _ in range(ROUNDS)]
for number, space in enumerate(spaces):
    exec(compile(SOURCE, f"/{number}.py", "exec"), space)


def run():
    for space in spaces:
        barrier.wait()
        space["work"]()


for _ in range(THREADS):
    threading.Thread(target=run).start()
