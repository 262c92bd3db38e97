#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CREATE (MPI_MODE_CREATE | MPI_MODE_RDWR)
#define IGNORE MPI_STATUS_IGNORE

/* File errors do not end a job by default. */
#define OK(call) ((call) == MPI_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(9)))

/* A macro, so that the line that uses it is the site. */
#define APPEND(path, bytes)                                        \
    do {                                                           \
        int fd = open(path, O_CREAT | O_WRONLY | O_APPEND, 0600);  \
        if (write(fd, data, bytes) != (bytes) || close(fd)) exit(8); \
    } while (0)

static char data[4096];
