"""Writes a file in each of some workers, started in each way. An argument is a session's log."""

import logging
import multiprocessing
import sys
from pathlib import Path

import wakeline
import wakeline.logging


@wakeline.span("work")
def work(name: str) -> None:
    with wakeline.span("save", file=name):
        Path(name).write_bytes(b"12345")


if __name__ == "__main__":
    if sys.argv[1:]:
        wakeline.Session(sys.argv[1])
    with wakeline.span("main"):
        for method in "fork", "spawn", "forkserver":
            worker = multiprocessing.get_context(method).Process(target=work, args=(method,))
            worker.start()
            worker.join()
            assert worker.exitcode == 0
    wakeline.info("%d%% of\nthem", 100)
    wakeline.debug("hidden")
    wakeline.set_log_level("debug")
    wakeline.debug("%d", "mismatched")
    logging.basicConfig(handlers=[wakeline.logging.Handler()], format="%(name)s says %(message)s")
    logging.getLogger("app").warning("careful")
