"""Imports big packages, then reads many small files in workers, as a training run does."""

import multiprocessing
import os
import sys

import h5py  # noqa: F401
import numpy  # noqa: F401


def read(number):
    fd = os.open(f"{sys.argv[1]}/{number}", os.O_RDONLY)
    size = len(os.read(fd, 100))  # @read
    os.close(fd)
    return size


with multiprocessing.get_context("fork").Pool(4) as pool:
    print(sum(pool.map(read, range(int(sys.argv[2])), 1000)))
