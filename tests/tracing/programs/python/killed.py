"""Makes the same calls before and after a checkpoint, and then waits to be killed."""

import os
import pathlib
import time

from witness import testify


def earlier():
    testify()


def later():
    earlier()
    testify()


if os.fork() == 0:
    earlier()
    os._exit(0)
os.wait()
pathlib.Path("first-half").touch()
while not os.path.exists("checkpointed"):
    time.sleep(0.01)
later()
pathlib.Path("second-half").touch()
time.sleep(600)
