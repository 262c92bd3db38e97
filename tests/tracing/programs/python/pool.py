"""Workers that read known files and leave without any clean-up."""

import multiprocessing
import os
import pathlib
import sys

WORKERS = 3


def work(number, barrier):
    size = len(pathlib.Path(f"input-{number}").read_bytes())  # @read
    # Holds this worker, so that each task goes to another.
    barrier.wait()
    return number, os.getpid(), size


def start(shared):
    global barrier
    barrier = shared


def task(number):
    return work(number, barrier)  # @task


def leave():
    barrier.wait()
    os._exit(0)


if __name__ == "__main__":
    for number in range(WORKERS):
        pathlib.Path(f"input-{number}").write_bytes(b"x" * 1000 * (number + 1))
    context = multiprocessing.get_context(sys.argv[1])
    shared = context.Barrier(WORKERS + 1)
    with context.Pool(WORKERS, start, [shared]) as pool:
        results = pool.map_async(task, range(WORKERS), 1)
        shared.wait()
        for result in results.get():
            print(*result)
        workers = multiprocessing.active_children()
        for _ in workers:
            pool.apply_async(leave)
        shared.wait()
        for worker in workers:
            multiprocessing.connection.wait([worker.sentinel])
