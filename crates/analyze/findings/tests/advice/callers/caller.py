"""What the callers in Python share. ../main.rs says what a caller is."""

import json
import sys
import time

began = 0.0


def begin():
    """What a caller did before this is not timed."""
    global began
    began = time.perf_counter()


def main(callers, speaks=True):
    begin()
    result = callers[sys.argv[1]](int(sys.argv[2]))
    if speaks:
        print(json.dumps({"seconds": time.perf_counter() - began, "result": int(result)}))
