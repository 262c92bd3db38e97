import h5py
import numpy
from caller import begin, main
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
CELLS, CELL = 20000, 64


def cells(way, one, every):
    file = MPI.File.Open(WORLD, "grid", MPI.MODE_CREATE | MPI.MODE_RDWR)
    own = numpy.ones((CELLS, CELL), "u1")
    file.Write_at_all(WORLD.rank * own.size, own)
    begin()
    if way:
        view = MPI.BYTE.Create_vector(CELLS, CELL, WORLD.size * CELL).Commit()
        file.Set_view(WORLD.rank * CELL, filetype=view)
        every(file, own)
    else:
        for n in range(CELLS):
            one(file, (n * WORLD.size + WORLD.rank) * CELL, own[n])
    file.Close()
    return own.sum()


# @advice Describe each rank's pieces with Set_view, and write
def cell_writes(way):
    return cells(way, MPI.File.Write_at, MPI.File.Write_all)


# @advice Describe each rank's pieces with Set_view, and read
def cell_reads(way):
    return cells(way, MPI.File.Read_at, MPI.File.Read_all)


# @advice Move all of a rank's pieces in one slice
def h5py_columns(way):
    with h5py.File("grid.h5", "w", driver="mpio", comm=WORLD) as file:
        grid = file.create_dataset("v", (CELLS, WORLD.size, CELL), "u1")
        own = numpy.ones((CELLS, CELL), "u1")
        begin()
        if way:
            with grid.collective:
                grid[:, WORLD.rank] = own
        else:
            for at in range(0, CELLS, 10):
                grid[at : at + 10, WORLD.rank] = own[at : at + 10]
        return grid.size


main(globals(), speaks=WORLD.rank == 0)
