"""Makes and frees frames, generators and code as fast as it can, then compresses on a known line."""

import os
import time
import zlib


def numbers(depth):
    yield from numbers(depth - 1) if depth else range(3)


def fail(depth):
    return fail(depth - 1) if depth else 1 / 0


def spend(seconds, work):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        work()


def churn():
    sum(numbers(20))
    eval(compile("(lambda: [n for n in range(3)])()", "made", "eval"))
    try:
        fail(20)
    except ZeroDivisionError:
        pass


data = os.urandom(1 << 18)
spend(0.5, churn)
spend(0.3, lambda: zlib.compress(data))  # @compress
