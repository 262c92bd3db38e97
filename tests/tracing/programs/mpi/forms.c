/* Every recorded MPI function, on one rank. Prints the MPI-IO events that the log must hold, as
 * `LINE CALL OP OFFSET BYTES ERRNO`. With an argument, non-blocking reads also cross the file's end. */
#include "common.h"
#include <errno.h>

#define NONE -1
#define LENGTH 4000

static MPI_File file;
static MPI_Request request;

static void expect(int line, const char *call, const char *op, long offset, long bytes, int error) {
    printf("%d %s %s %ld %ld %d\n", line, call, op, offset, bytes, error);
}

#define PLAIN(op, name, ...) (OK(name(__VA_ARGS__)), expect(__LINE__, #name, op, NONE, NONE, 0))

/* The view starts at byte 100, in elements of 4 bytes. Each transfer has a place and size of its own. */
static long given, individual, shared, count;

#define MOVE(op, name, pointer, ...)                                  \
    (count = count % 7 + 1, OK(name(file, __VA_ARGS__)),              \
     expect(__LINE__, #name, #op, 100 + 4 * pointer, 4 * count, 0), pointer += count)
#define DATA data, count, MPI_INT
#define WAIT OK(MPI_Wait(&request, IGNORE))
#define END(name) OK(name(file, data, IGNORE))

#define EVERY_FORM(op, c)                                                                             \
    MOVE(op, MPI_File_##op##c, individual, DATA, IGNORE);                                             \
    MOVE(op, MPI_File_##op##_all##c, individual, DATA, IGNORE);                                       \
    MOVE(op, MPI_File_##op##_at##c, given, given, DATA, IGNORE);                                      \
    MOVE(op, MPI_File_##op##_at_all##c, given, given, DATA, IGNORE);                                  \
    MOVE(op, MPI_File_##op##_shared##c, shared, DATA, IGNORE);                                        \
    MOVE(op, MPI_File_##op##_ordered##c, shared, DATA, IGNORE);                                       \
    MOVE(op, MPI_File_i##op##c, individual, DATA, &request), WAIT;                                    \
    MOVE(op, MPI_File_i##op##_all##c, individual, DATA, &request), WAIT;                              \
    MOVE(op, MPI_File_i##op##_at##c, given, given, DATA, &request), WAIT;                             \
    MOVE(op, MPI_File_i##op##_at_all##c, given, given, DATA, &request), WAIT;                         \
    MOVE(op, MPI_File_i##op##_shared##c, shared, DATA, &request), WAIT;                               \
    MOVE(op, MPI_File_##op##_all_begin##c, individual, DATA), END(MPI_File_##op##_all_end);           \
    MOVE(op, MPI_File_##op##_at_all_begin##c, given, given, DATA), END(MPI_File_##op##_at_all_end);   \
    MOVE(op, MPI_File_##op##_ordered_begin##c, shared, DATA), END(MPI_File_##op##_ordered_end)

/* Two reads with a message between them, finished by repeating `step`. */
#define WAIT_WITH(step)                                                                      \
    do {                                                                                     \
        OK(MPI_File_iread_at(file, 1, data, 2, MPI_INT, &all[0]));                           \
        MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &all[1]);              \
        OK(MPI_File_iread_at(file, last - 3, data + 64, at_end, MPI_INT, &all[2]));          \
        for (int n = 0; n < 3; n++)                                                          \
            while (all[n] != MPI_REQUEST_NULL) OK(step);                                     \
        expect(__LINE__, "MPI_File_iread_at", "read", 104, 8, 0);                            \
        expect(__LINE__, "MPI_File_iread_at", "read", LENGTH - 12, 12, 0);                   \
    } while (0)

static const long last = (LENGTH - 100) / 4;

static void wait_in_every_way(int at_end, MPI_Status *one, MPI_Status *many) {
    MPI_Request all[3];
    int flag, index, indexes[3];
    WAIT_WITH(MPI_Wait(&all[n], one));
    WAIT_WITH(MPI_Test(&all[n], &flag, one));
    WAIT_WITH(MPI_Waitany(3, all, &index, one));
    WAIT_WITH(MPI_Testany(3, all, &index, &flag, one));
    WAIT_WITH(MPI_Waitall(3, all, many));
    /* MPICH 4.0 may fail an assertion, also untraced, if only some of the requests are ready. */
    WAIT_WITH(MPI_Testall(1, &all[n], &flag, many));
    WAIT_WITH(MPI_Waitsome(3, all, &index, indexes, many));
    WAIT_WITH(MPI_Testsome(3, all, &index, indexes, many));
}

int main(int argc, char **argv) {
    MPI_Offset length;
    MPI_Status statuses[3];
    MPI_Datatype nothing;
    int provided, at_end = argc > 1 ? 10 : 3;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS) expect(__LINE__, "MPI_File_open", "open", NONE, NONE, ENOENT);
    PLAIN("open", MPI_File_open, MPI_COMM_WORLD, "data", CREATE, MPI_INFO_NULL, &file);
    PLAIN("allocate", MPI_File_preallocate, file, 64);
    PLAIN("truncate", MPI_File_set_size, file, LENGTH);
    PLAIN("stat", MPI_File_get_size, file, &length);
    MPI_Info no_hints;
    MPI_Info_create(&no_hints);
    PLAIN("advise", MPI_File_set_info, file, no_hints);
    PLAIN("view", MPI_File_set_view, file, 100, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    PLAIN("seek", MPI_File_seek, file, individual = 300, MPI_SEEK_SET);
    PLAIN("seek", MPI_File_seek_shared, file, shared = 600, MPI_SEEK_SET);
    EVERY_FORM(write, );
    EVERY_FORM(read, );
#if MPI_VERSION >= 4
    EVERY_FORM(write, _c);
    EVERY_FORM(read, _c);
#endif
    PLAIN("sync", MPI_File_sync, file);
    OK(MPI_File_read_at(file, last - 2, data, 9, MPI_INT, IGNORE)), expect(__LINE__, "MPI_File_read_at", "read", LENGTH - 8, 8, 0);
    wait_in_every_way(at_end, IGNORE, MPI_STATUSES_IGNORE);
    wait_in_every_way(at_end, statuses, statuses);

    MPI_Type_contiguous(0, MPI_INT, &nothing);
    MPI_Type_commit(&nothing);
    PLAIN("view", MPI_File_set_view, file, 0, MPI_INT, nothing, "native", MPI_INFO_NULL);
    OK(MPI_File_write_all(file, data, 0, MPI_INT, IGNORE)), expect(__LINE__, "MPI_File_write_all", "write", NONE, 0, 0);
    OK(MPI_File_write_at(file, 0, data, 1, nothing, IGNORE)), expect(__LINE__, "MPI_File_write_at", "write", NONE, 0, 0);
    PLAIN("close", MPI_File_close, &file);
    MPI_Type_free(&nothing);

    PLAIN("open", MPI_File_open, MPI_COMM_WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    if (MPI_File_write_at(file, 0, data, 1, MPI_INT, IGNORE) != MPI_SUCCESS) expect(__LINE__, "MPI_File_write_at", "write", NONE, 0, EROFS);
    if (MPI_File_read_at(file, 0, data, 1, MPI_DATATYPE_NULL, IGNORE) != MPI_SUCCESS) expect(__LINE__, "MPI_File_read_at", "read", NONE, 0, EINVAL);
    PLAIN("close", MPI_File_close, &file);
    PLAIN("unlink", MPI_File_delete, "data", MPI_INFO_NULL);
    return MPI_Finalize();
}
