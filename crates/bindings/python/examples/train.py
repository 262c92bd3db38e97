"""A toy training loop with spans, the logger and all four collectors.

wakeline run -o train.wake -- python train.py    # with its I/O
python train.py                                  # or alone, in a session
"""

import tempfile
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import wakeline


@wakeline.span("load")
def load(file: BinaryIO) -> "array[float]":
    return array("f", file.read(64))


def batches(path: Path) -> Iterator["array[float]"]:
    with path.open("rb", buffering=0) as file:
        while batch := load(file):
            yield batch


def train(path: Path) -> None:
    weights = array("f", [0.0] * 16)
    held = wakeline.Gauge("batch bytes", capacity=1024)
    for epoch in range(3):
        with wakeline.span("epoch", round=epoch, rate=0.1), wakeline.scope("epoch"):
            for batch in batches(path):
                held.set(len(batch) * batch.itemsize)
                update = wakeline.task("update", reads=batch, updates=weights)
                with update.run(), wakeline.measure("update"):
                    for index, sample in enumerate(batch):
                        weights[index] += 0.1 * (sample - weights[index])
                wakeline.tensor("weights", weights, after=update)
        wakeline.info("epoch %d: the last weight is %.2f", epoch, weights[-1])


if __name__ == "__main__":
    with wakeline.Session("train.wake"), tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples")
        samples.write_bytes(array("f", range(64)).tobytes())
        train(samples)
    print("Now try: wakeline spans --tree train.wake, or wakeline inspect tensors train.wake")
