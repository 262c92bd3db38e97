// requests WAY: spends its time on asynchronous reads, or on a ring's timer. Exits with 77 if the
// kernel has no io_uring.
#include "../whole/common.h"
#include <aio.h>
#include <libaio.h>
#include <liburing.h>

static char buffer[16 << 20];

int main(int, char **words) {
    const char *way = words[1];
    struct io_uring ring;
    io_context_t context = 0;
    int fd = open("data", O_RDONLY);
    if (strstr(way, "ring") && io_uring_queue_init(4, &ring, 0) < 0) return 77;
    if (is(way, "libaio")) CHECK(io_setup(1, &context) == 0);
    // Enough to outweigh starting and ending on a busy machine.
    for (int n = 0; n < 600; n++) {
        if (is(way, "libaio")) {
            struct iocb block;
            io_prep_pread(&block, fd, buffer, sizeof buffer, 0);
            CHECK(io_submit(context, 1, &(struct iocb *){&block}) == 1);
            CHECK(io_getevents(context, 1, 1, &(struct io_event){0}, NULL) == 1);
        } else if (is(way, "posix")) {
            struct aiocb block = {.aio_fildes = fd, .aio_buf = buffer, .aio_nbytes = sizeof buffer};
            CHECK(aio_read(&block) == 0 && aio_suspend(&(const struct aiocb *){&block}, 1, NULL) == 0);
        } else {
            struct __kernel_timespec time = {0, 1000000};
            if (is(way, "ring")) io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, sizeof buffer, 0);
            else io_uring_prep_timeout(io_uring_get_sqe(&ring), &time, 0, 0);
            CHECK(io_uring_submit_and_wait(&ring, 1) == 1);
            io_uring_cq_advance(&ring, 1);
        }
    }
}
