import numpy
from caller import begin, main

FIELD = numpy.random.default_rng(1).integers(0, 99, (128, 2048), dtype="i4")


def zarr_array(chunks, **options):
    import zarr

    array = zarr.create_array("store", shape=FIELD.shape, dtype="i4", chunks=chunks, **options)
    begin()
    return array


def assign(array, rows):
    for at in range(0, len(FIELD), rows):
        array[at : at + rows] = FIELD[at : at + rows]
    return array[:].sum()


def total(array, rows):
    return sum(array[at : at + rows].sum() for at in range(0, array.shape[0], rows))


# @advice(2) Assign whole chunks at a time
def zarr_writes(way):
    return assign(zarr_array((1 if way == 2 else 128, 2048)), 128 if way == 1 else 1)


# @advice(2) Read whole chunks at a time and keep them
def zarr_reads(way):
    array = zarr_array((1 if way == 2 else 128, 2048))
    array[:] = FIELD
    begin()
    return total(array, 128 if way == 1 else 1)


# @advice(2) Use larger chunks, or shards
def zarr_files(way):
    array = zarr_array(
        (128, 512) if way == 1 else (8, 64), shards=FIELD.shape if way == 2 else None
    )
    return assign(array, 128)


# @advice Keep the table in a binary format
def numpy_text(way):
    save, load = (numpy.save, numpy.load) if way else (numpy.savetxt, numpy.loadtxt)
    save("table.npy", FIELD)
    return load("table.npy").sum()


# @advice Keep the table in a binary format
def pandas_text(way):
    import pandas
    import pyarrow.dataset  # noqa: F401  (so that loading it is not timed)

    frame = pandas.DataFrame(FIELD.reshape(-1, 4) / 7, columns=list("abcd"))
    begin()
    (frame.to_parquet if way else frame.to_csv)("table", index=False)
    return (pandas.read_parquet if way else pandas.read_csv)("table").size


def netcdf_variable(values, **options):
    import netCDF4

    with netCDF4.Dataset("in.nc", "w") as file:
        names = [file.createDimension(f"d{n}", size) for n, size in enumerate(values.shape)]
        file.createVariable("v", "i4", names, **options)[:] = values
    variable = netCDF4.Dataset("in.nc")["v"]
    begin()
    return variable


def h5py_dataset(values, cache=None, **options):
    import h5py

    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=values, **options)
    dataset = h5py.File("in.h5", rdcc_nbytes=cache)["v"]
    begin()
    return dataset


# @advice Pass that shape to createVariable
def netcdf_chunks(way):
    return total(netcdf_variable(FIELD, chunksizes=(1, 2048 if way else 16)), 16)


# @advice Collect the values in an array, and move
def netcdf_slabs(way):
    variable = netcdf_variable(FIELD.reshape(-1, 128), chunksizes=(2048, 128))
    variable.set_var_chunk_cache(1 << 18)
    return total(variable, 128 if way else 1)


# @advice(2) Move whole chunks at a time, or enlarge the chunk cache with
def netcdf_cache(way):
    variable = netcdf_variable(FIELD, chunksizes=FIELD.shape, zlib=True)
    variable.set_var_chunk_cache(4 << 20 if way == 2 else 1 << 18)
    return total(variable, 128 if way == 1 else 4)


# @advice Pass that shape to create_dataset
def h5py_chunks(way):
    return total(h5py_dataset(FIELD, chunks=(1, 2048 if way else 16)), 16)


# @advice Take or assign a larger slice
def h5py_slices(way):
    dataset = h5py_dataset(FIELD.reshape(-1, 128), 1 << 18, chunks=(2048, 128))
    return total(dataset, 128 if way else 1)


# @advice(2) Move whole chunks at a time, or open the file with an rdcc_nbytes
def h5py_cache(way):
    cache = 4 << 20 if way == 2 else 1 << 18
    dataset = h5py_dataset(FIELD, cache, chunks=FIELD.shape, compression="gzip")
    return total(dataset, 128 if way == 1 else 4)


# @advice Move the whole array once
def columns(way):
    dataset = h5py_dataset(FIELD)
    source = dataset[:] if way else dataset
    return sum(source[:, n].sum() for n in range(500))


# @advice(2) Shape the chunks like the selections
def crossed_chunks(way):
    dataset = h5py_dataset(FIELD, 1 << 16, chunks=(128, 1) if way == 1 else (1, 2048))
    if way == 2:
        return total(dataset, 1)
    return sum(dataset[:, n].sum() for n in range(2048))


# @advice(2) Create all variables and set all attributes
def netcdf_header(way):
    import netCDF4

    begin()
    with netCDF4.Dataset("out.nc", "w", format="NETCDF4" if way == 2 else "NETCDF3_64BIT") as file:
        names = [file.createDimension(f"d{n}", size) for n, size in enumerate(FIELD.shape)]
        variables = []
        for n in range(12):
            variables.append(file.createVariable(f"v{n}", "i4", names))
            if way != 1:
                variables[n][:] = FIELD
                for note in range(8):
                    variables[n].setncattr(f"note{note}", "done")
        if way == 1:
            for variable in variables:
                variable.setncatts({f"note{note}": "done" for note in range(8)})
            for variable in variables:
                variable[:] = FIELD
        return variables[0][:].sum()


# @advice Look the dataset up once
def h5py_lookups(way):
    file = h5py_dataset(FIELD, chunks=(64, 2048), compression="gzip").file
    kept = file["v"] if way else None
    return sum((kept if way else file["v"])[n].sum() for n in range(128))


# @advice Keep the file and its objects open
def hdf5_opens(way):
    import h5py

    kept = h5py_dataset(FIELD)
    kept = kept if way else kept.file.close()
    return sum((kept if way else h5py.File("in.h5")["v"])[n].sum() for n in range(128))


# @advice Keep the records as rows of one dataset
def hdf5_files(way):
    import h5py

    begin()
    if way:
        with h5py.File("all.h5", "w") as file:
            rows = file.create_dataset("v", (128, 64), "i4")
            for n in range(128):
                rows[n] = FIELD[n, :64]
    else:
        for n in range(128):
            with h5py.File(f"{n}.h5", "w") as file:
                file["v"] = FIELD[n, :64]
    return 0


main(globals())
