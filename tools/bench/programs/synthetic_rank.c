/* synthetic_rank FOLDER WRITES
 *
 * A rank for synthetic_node. It makes WRITES 1-byte writes to a file of its own, prints one byte to
 * say so, and ends when its standard input does. */
#include "common.h"

int main(int argc, char **argv) {
    const char *rank = getenv("PMI_RANK");
    REQUIRE(argc == 3 && rank);
    char path[4096], byte;
    snprintf(path, sizeof path, "%s/%s", argv[1], rank);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    REQUIRE(fd >= 0);
    for (long n = 0, writes = atol(argv[2]); n < writes; n++)
        REQUIRE(write(fd, "x", 1) == 1);
    REQUIRE(close(fd) == 0);

    REQUIRE(write(STDOUT_FILENO, ".", 1) == 1);
    REQUIRE(read(STDIN_FILENO, &byte, 1) == 0);
}
