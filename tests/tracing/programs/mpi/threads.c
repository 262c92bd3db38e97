/* Four threads, each of which writes 200 bytes to its own file, one at a time. */
#include "common.h"
#include <pthread.h>

static MPI_File files[4];

static void *work(void *file) {
    for (int n = 0; n < 200; n++) OK(MPI_File_write(*(MPI_File *)file, data, 1, MPI_BYTE, IGNORE));
    return NULL;
}

int main(int argc, char **argv) {
    int provided;
    pthread_t threads[4];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided != MPI_THREAD_MULTIPLE) return 1;
    for (int n = 0; n < 4; n++)
        OK(MPI_File_open(MPI_COMM_SELF, (char[]){'t', '0' + n, 0}, CREATE, MPI_INFO_NULL, &files[n]));
    for (int n = 0; n < 4; n++) pthread_create(&threads[n], NULL, work, &files[n]);
    for (int n = 0; n < 4; n++) pthread_join(threads[n], NULL);
    for (int n = 0; n < 4; n++) OK(MPI_File_close(&files[n]));
    return MPI_Finalize();
}
