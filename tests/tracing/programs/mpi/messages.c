/* Makes MPI use its shared memory in every way, beside files of the program's own that look like
   it. Those are made in the folder that the argument names. */
#include <sys/mman.h>

#include "common.h"

static char *folder;
static int rank;

static char *in_folder(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void make_and_map(const char *name) {
    int fd = open(in_folder(name), O_CREAT | O_RDWR, 0600);
    if (pwrite(fd, data, 10, rank * 10) != 10) exit(8);
    if (mmap(NULL, 10, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED) exit(8);
    close(fd);
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *extra) {
    make_and_map("from_callback");
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    static char out[1 << 20], in[1 << 20];
    int key;
    void *memory;
    MPI_Win window;
    MPI_File file;
    MPI_Info hints;
    folder = argv[1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* With these hints ROMIO has one rank open the file only later, in a call that is not recorded. */
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_no_indep_rw", "true");
    OK(MPI_File_open(MPI_COMM_WORLD, in_folder("through_mpi"), CREATE, hints, &file));
    OK(MPI_File_set_atomicity(file, 0));
    OK(MPI_File_write_at(file, rank * 10, data, 10, MPI_BYTE, IGNORE));
    OK(MPI_File_close(&file));

    MPI_Sendrecv(out, sizeof out, MPI_BYTE, !rank, 0, in, sizeof in, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, IGNORE);
    MPI_Win_allocate_shared(1 << 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_free(&window);
    MPI_Win_allocate(1 << 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_free(&window);

    make_and_map("vader_segment.own");
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
