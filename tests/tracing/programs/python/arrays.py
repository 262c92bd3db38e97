import h5py
import numpy as np

array = np.arange(1_000_000, dtype=np.float64)
np.save("array.npy", array)  # @save
loaded = np.load("array.npy")  # @load
assert (loaded == array).all()

with h5py.File("array.h5", "w") as file:
    file["array"] = array  # @h5py
