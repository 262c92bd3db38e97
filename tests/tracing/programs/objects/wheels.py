"""h5py and netCDF4 together, each with the HDF5 of its own wheel."""

import h5py
import netCDF4
import numpy

with h5py.File("a.h5", "w") as first, netCDF4.Dataset("b.nc", "w") as second:
    grid = first.create_dataset("run/grid", (10, 20), "f8", chunks=(5, 4), compression="gzip")
    second.createDimension("x", 6)
    heat = second.createGroup("sea").createVariable("heat", "f4", ("x",))
    grid[2:4, :] = numpy.ones((2, 20))  # @h5py
    heat[1:3] = 1  # @netcdf
