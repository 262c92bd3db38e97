// ring WAY: does I/O through an io_uring. Exits with 77 if the kernel has none.
#include "common.h"
#include <liburing.h>
#include <sys/wait.h>

static struct io_uring ring;
static char buffer[4096];

static struct io_uring_sqe *next(void) { return io_uring_get_sqe(&ring); }

// Submits what is queued, and gives the last result. No request has a name of its own.
static int finish(void) {
    int count = io_uring_submit(&ring), result = 0; // @submit
    for (struct io_uring_cqe *done; count-- > 0; io_uring_cqe_seen(&ring, done)) {
        CHECK(io_uring_wait_cqe(&ring, &done) == 0);
        result = done->res;
    }
    return result;
}

static void write_to_slot(int slot, int bytes) {
    struct io_uring_sqe *request = next();
    io_uring_prep_write_fixed(request, slot, buffer, bytes, 0, 0);
    request->flags |= IOSQE_FIXED_FILE;
    CHECK(finish() == bytes);
}

static void registered(int fd) {
    CHECK(io_uring_register_ring_fd(&ring) == 1);
    CHECK(io_uring_register_buffers(&ring, &(struct iovec){buffer, sizeof buffer}, 1) == 0);
    CHECK(io_uring_register_files(&ring, (int[]){-1, fd, -1}, 3) == 0 && close(fd) == 0);
    int other = create("other", 0);
    write_to_slot(1, 1);
    CHECK(io_uring_register_files_update(&ring, 1, &other, 1) == 1);
    write_to_slot(1, 2);
    io_uring_prep_openat_direct(next(), AT_FDCWD, "direct", O_WRONLY | O_CREAT, 0600, 2);
    CHECK(finish() == 0);
    write_to_slot(2, 3);
    struct io_uring_sqe *request = next();
    io_uring_prep_openat(request, AT_FDCWD, "chosen", O_WRONLY | O_CREAT, 0600);
    request->file_index = IORING_FILE_INDEX_ALLOC;
    write_to_slot(finish(), 4);
}

static void plain(int fd) {
    for (int n = 1; n <= 3; n++) io_uring_prep_write(next(), fd, buffer, 10 * n, 100 * n);
    finish();
    io_uring_prep_readv(next(), fd, (struct iovec[]){{buffer, 20}, {buffer, 30}}, 2, 300), finish();
    io_uring_prep_fsync(next(), fd, 0), finish();
    io_uring_prep_close(next(), fd), finish();
    io_uring_prep_openat(next(), AT_FDCWD, "other", O_RDONLY | O_CREAT, 0600);
    CHECK(finish() == fd);
    io_uring_prep_write(next(), fd, buffer, 5, 0);
    CHECK(finish() == -EBADF);
    io_uring_prep_renameat(next(), AT_FDCWD, "other", AT_FDCWD, "last", 0), finish();
    io_uring_prep_statx(next(), AT_FDCWD, "last", 0, STATX_SIZE, (struct statx *)buffer), finish();
    io_uring_prep_mkdirat(next(), AT_FDCWD, "folder", 0700), finish();
    io_uring_prep_linkat(next(), AT_FDCWD, "last", AT_FDCWD, "hard", 0), finish();
    io_uring_prep_symlinkat(next(), "last", AT_FDCWD, "soft"), finish();
    io_uring_prep_unlinkat(next(), AT_FDCWD, "soft", 0), finish();
    io_uring_prep_unlinkat(next(), AT_FDCWD, "folder", AT_REMOVEDIR), finish();
    fd = create("data", 0);
    io_uring_prep_fadvise(next(), fd, 7, 8, POSIX_FADV_NORMAL), finish();
    io_uring_prep_sync_file_range(next(), fd, 9, 10, 0), finish();
}

// A child that holds the ring and never uses it outlives many of its parent's results.
static void inherited(int fd) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) exit(read(ends[0], buffer, 1) != 1);
    for (int n = 0; n < 100; n++) io_uring_prep_write(next(), fd, buffer, 1, n), finish();
    // Long enough for `run` to look for rings.
    usleep(600000);
    CHECK(write(ends[1], buffer, 1) == 1 && wait(NULL) > 0);
}

int main(int, char **words) {
    const char *way = words[1];
    if (is(way, "unseen")) return unseen(SYS_io_uring_setup, 1, (long)&(struct io_uring_params){0}, 0) < 0;
    int flags = is(way, "polled") ? IORING_SETUP_SQPOLL : is(way, "large") ? IORING_SETUP_SQE128 | IORING_SETUP_CQE32 : 0;
    if (io_uring_queue_init(4, &ring, flags) < 0) return 77;
    int fd = create("data", 0);
    if (is(way, "registered")) registered(fd);
    else if (is(way, "polled")) io_uring_prep_write(next(), fd, buffer, 5, 0), finish();
    else if (is(way, "position")) io_uring_prep_write(next(), fd, buffer, 5, -1), finish();
    else if (is(way, "inherited")) inherited(fd);
    else if (is(way, "both")) sleep(3 * (unseen(SYS_io_uring_setup, 1, (long)&(struct io_uring_params){0}, 0) >= 0));
    else plain(fd);
    io_uring_queue_exit(&ring);
}
