"""Stores a year of daily temperature maps with h5py, and prints the yearly mean at each station."""

import h5py
import numpy as np

DAYS, ROWS, COLUMNS, STATIONS = 365, 90, 180, 40

random = np.random.default_rng(1)
with h5py.File("year.h5", "w") as file:
    maps = random.normal(15, 8, (DAYS, ROWS, COLUMNS)).round().astype("f4")
    file.create_dataset("temperature", data=maps, chunks=(1, ROWS, COLUMNS), compression="gzip")

with h5py.File("year.h5") as file:
    temperature = file["temperature"]
    for row, column in random.integers((ROWS, COLUMNS), size=(STATIONS, 2)):
        print(row, column, temperature[:, row, column].mean())
