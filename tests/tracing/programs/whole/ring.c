// Sets up an io_uring in the way named. Exits with 77 if the kernel has none.
#include "common.h"
#include <liburing.h>

int main(int, char **words) {
    struct io_uring_params parameters = {0};
    if (is(words[1], "syscall")) return syscall(SYS_io_uring_setup, 1, &parameters) < 0 ? 77 : 0;
    struct io_uring ring;
    if (io_uring_queue_init(1, &ring, 0) < 0) return 77;
    io_uring_prep_write(io_uring_get_sqe(&ring), create("data", 0), "bytes", 5, 0);
    CHECK(io_uring_submit_and_wait(&ring, 1) == 1);
    announce("../ring");
    if (is(words[1], "hold")) await("../go");
    io_uring_queue_exit(&ring);
    return 0;
}
