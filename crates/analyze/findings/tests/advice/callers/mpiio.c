#include <mpi.h>

#include "caller.h"

enum { CELL = 64, CELLS = 20000, OWN = CELL * CELLS };

static MPI_File open_on(MPI_Comm ranks, const char *name) {
    MPI_File file;
    MPI_File_open(ranks, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    return file;
}

static void put(MPI_File file, long at, long bytes) {
    MPI_File_write_at(file, at, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
}

static long closed(MPI_File file) {
    MPI_File_close(&file);
    return size_of("grid");
}

static void view_own_cells(MPI_File file, int cells, int cell) {
    MPI_Datatype own;
    MPI_Type_vector(cells, cell, ranks * cell, MPI_BYTE, &own);
    MPI_Type_commit(&own);
    MPI_File_set_view(file, rank * cell, MPI_BYTE, own, "native", MPI_INFO_NULL);
}

// @advice Gather the pieces in memory
long pieces(int way) {
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    if (way)
        put(file, rank * OWN, OWN);
    else
        FOR(n, CELLS) put(file, rank * OWN + n * CELL, CELL);
    return closed(file);
}

// @advice Describe all the pieces with a datatype
// @advice(2) Give each rank one contiguous part
long interleaved(int way) {
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    if (way == 1) {
        view_own_cells(file, CELLS, CELL);
        MPI_File_write_all(file, data, OWN, MPI_BYTE, MPI_STATUS_IGNORE);
    } else if (way == 2) {
        put(file, rank * OWN, OWN);
    } else {
        FOR(n, CELLS) put(file, (n * ranks + rank) * CELL, CELL);
    }
    return closed(file);
}

// Reads that the page cache serves are as quick as a collective call's pieces, and get no advice.
// @advice Describe each rank's pieces with MPI_File_set_view, and read
long interleaved_reads(int way) {
    enum { ROW = 4096, ROWS = 1024 };
    cold(input("grid", ranks * ROW * ROWS));
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    if (way) {
        view_own_cells(file, ROWS, ROW);
        MPI_File_read_all(file, buffer, ROW * ROWS, MPI_BYTE, MPI_STATUS_IGNORE);
    } else {
        FOR(n, ROWS) {
            long row = shuffled(n, ROWS), at = (row * ranks + rank) * ROW;
            MPI_File_read_at(file, at, buffer + row * ROW, ROW, MPI_BYTE, MPI_STATUS_IGNORE);
        }
    }
    return closed(file) + buffer[ROW * ROWS - 1];
}

// @advice Call MPI_File_open once
long reopened(int way) {
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    FOR(n, 40) {
        if (way == 0) {
            MPI_File_close(&file);
            file = open_on(MPI_COMM_WORLD, "grid");
        }
        put(file, (n * ranks + rank) * CELL, CELL);
    }
    return closed(file);
}

// @advice Keep the records in one shared file
long file_each(int way) {
    MPI_File shared = open_on(MPI_COMM_WORLD, "grid");
    begin();
    FOR(n, 200) {
        long record = n * ranks + rank;
        MPI_File file = way ? shared : open_on(MPI_COMM_SELF, numbered(record));
        put(file, way ? record * CELL : 0, CELL);
        if (way == 0)
            MPI_File_close(&file);
    }
    return MPI_File_close(&shared);
}

// @advice Call MPI_File_sync once a checkpoint
long synced(int way) {
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    FOR(n, 50) {
        put(file, (n * ranks + rank) * CELL, CELL);
        if (way == 0 || n == 49)
            MPI_File_sync(file);
    }
    return closed(file);
}

// @advice Give each byte one owner: leave ghost cells
long shared_data(int way) {
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    begin();
    if (way == 0 || rank == 0)
        FOR(n, 40) put(file, n % 4 * SIZE, SIZE);
    return closed(file);
}

// @advice Let each rank read its own part
long one_reader(int way) {
    input("grid", SIZE);
    MPI_File file = open_on(MPI_COMM_WORLD, "grid");
    long own = SIZE / ranks;
    begin();
    FOR(step, 20) {
        if (way) {
            MPI_File_read_at_all(file, rank * own, buffer, own, MPI_BYTE, MPI_STATUS_IGNORE);
            continue;
        }
        if (rank == 0)
            MPI_File_read_at(file, 0, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_Scatter(data, own, MPI_BYTE, buffer, own, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    return closed(file) + buffer[own - 1];
}
