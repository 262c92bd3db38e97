"""A parent hands tasks over pipes to 16 forked workers, for three rounds. The workers use the
logger and all four collectors. In the second round one is killed in the middle of its task.

wakeline run -o runtime.wake -- python3 runtime.py && wakeline inspect tasks runtime.wake
"""

import multiprocessing
from array import array
from multiprocessing.connection import Connection

import wakeline

WORKERS, CELLS, ROW_BYTES = 16, 64, 256
VICTIM, VICTIM_ROUND = 5, 1


def work(pipe: Connection) -> None:
    """Runs tasks until it is sent None. Halfway through each it reports, and waits for a word."""
    busy = wakeline.Gauge("busy workers", WORKERS)
    row = array("f", [0] * CELLS)
    for link, task in iter(pipe.recv, None):
        with wakeline.span("work", parent=link), task.run():
            with wakeline.scope("job"), wakeline.measure("relax"):
                busy.add(1)
                wakeline.info("running task %d", task.number)
                pipe.send("halfway")
                pipe.recv()
                row = array("f", [(cell + 1) / 2 for cell in row])
                wakeline.tensor("row", row, after=task)
                busy.sub(1)
        pipe.send("done")


def main() -> None:
    wakeline.set_tensor_budget(40 * ROW_BYTES)
    context, pipes, workers = multiprocessing.get_context("fork"), {}, []
    for number in range(WORKERS):
        pipes[number], theirs = context.Pipe()
        workers.append(context.Process(target=work, args=(theirs,)))
        workers[-1].start()
    busy = wakeline.Gauge("busy workers", WORKERS)
    for round in range(3):
        with wakeline.span("step", round=round) as step, wakeline.scope("dispatch"):
            for number, pipe in pipes.items():
                row = wakeline.Range(number * ROW_BYTES, ROW_BYTES)
                pipe.send((step.link(), wakeline.task("relax", updates=row)))
            for pipe in pipes.values():
                pipe.recv()
            if round == VICTIM_ROUND:
                workers[VICTIM].kill()
                workers[VICTIM].join()
                del pipes[VICTIM]
                busy.sub(1)
            for pipe in pipes.values():
                pipe.send("go on")
            for pipe in pipes.values():
                pipe.recv()
    for pipe in pipes.values():
        pipe.send(None)
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
