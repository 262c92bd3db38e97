// libaio: a batch of writes, a vectored read, an append, a sync, and a request that is never reaped.
#include "common.h"
#include <libaio.h>
#include <sys/uio.h>

static io_context_t context;

static void run(struct iocb *blocks, int count) {
    struct iocb *list[64];
    struct io_event events[64];
    for (int index = 0; index < count; index++) list[index] = blocks + index;
    CHECK(io_submit(context, count, list) == count); // @submit
    CHECK(io_getevents(context, count, count, events, NULL) == count);
}

int main(void) {
    static char bytes[200];
    struct iocb blocks[64];
    int fd = create("data", 0);
    CHECK(io_setup(64, &context) == 0);
    for (int index = 0; index < 64; index++) io_prep_pwrite(blocks + index, fd, bytes, 100, 100 * index);
    run(blocks, 64);
    io_prep_preadv(blocks, fd, (struct iovec[]){{bytes, 50}, {bytes + 50, 150}}, 2, 6300);
    run(blocks, 1);
    io_prep_pwritev2(blocks, fd, (struct iovec[]){{bytes, 7}}, 1, 0, RWF_APPEND);
    run(blocks, 1);
    io_prep_fsync(blocks, fd);
    run(blocks, 1);
    io_prep_pread(blocks, fd, bytes, 9, 1);
    CHECK(io_submit(context, 1, (struct iocb *[]){blocks}) == 1);
    return 0;
}
