from mpi4py import MPI

world = MPI.COMM_WORLD
file = MPI.File.Open(world, "shared", MPI.MODE_CREATE | MPI.MODE_RDWR)
file.Write_at(world.rank * 40, bytes(40))
file.Close()
