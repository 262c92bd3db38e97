"""loader.py FOLDER WORKERS: one epoch of a data loader.

Worker processes read and parse every sample under FOLDER, in shuffled batches.
"""

import json
import multiprocessing
import os
import random
import sys

BATCH = 64


def load(path: str) -> tuple[int, float]:
    with open(path, "rb") as file:
        sample = json.loads(file.read())
    features = sample["features"]
    return sample["label"], sum(features) / len(features)


def main() -> None:
    paths = sorted(
        os.path.join(folder, name) for folder, _, names in os.walk(sys.argv[1]) for name in names
    )
    random.Random(0).shuffle(paths)
    pool = multiprocessing.get_context("fork").Pool(int(sys.argv[2]))
    loaded = sum(1 for _ in pool.imap(load, paths, BATCH))
    # Leaving a `with` block would kill the workers, and with them some tracers' buffers.
    pool.close()
    pool.join()
    print(json.dumps({"samples": loaded}))


if __name__ == "__main__":
    main()
