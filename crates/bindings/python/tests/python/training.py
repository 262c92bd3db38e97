"""A loop whose loader, in another process, is late for one step."""

import time
from concurrent.futures import ProcessPoolExecutor

import wakeline


def load(step: int) -> None:
    time.sleep(0.6 if step == 412 else 0)


if __name__ == "__main__":
    with ProcessPoolExecutor(1) as loader:
        loader.submit(load, 0).result()
        for step in range(400, 420):
            with wakeline.span("step", round=step):
                with wakeline.span("load"):
                    loader.submit(load, step).result()  # waits
                with wakeline.span("train"):
                    end = time.thread_time() + 0.015
                    while time.thread_time() < end:
                        sum(range(1000))
