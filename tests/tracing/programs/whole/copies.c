// Copies pieces of `../source` to `copy` inside the kernel, by position and by offset.
#include "common.h"
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

int main(void) {
    int from = open("../source", O_RDONLY), to = create("copy", O_TRUNC), ends[2];
    off64_t in = 5000, out = 9000;
    CHECK(pipe(ends) == 0 && lseek(from, 11, SEEK_SET) == 11);
    CHECK(copy_file_range(from, NULL, to, NULL, 100, 0) == 100);
    CHECK(copy_file_range(from, &in, to, &out, 200, 0) == 200);
    CHECK(syscall(SYS_copy_file_range, from, &in, to, NULL, 300L, 0L) == 300);
    CHECK(sendfile(to, from, NULL, 400) == 400);
    CHECK(sendfile(to, from, &in, 500) == 500);
    CHECK(splice(from, NULL, ends[1], NULL, 600, 0) == 600 && splice(ends[0], NULL, to, &out, 600, 0) == 600);
    CHECK(splice(from, &in, ends[1], NULL, 700, 0) == 700 && splice(ends[0], NULL, to, NULL, 700, 0) == 700);

    // These succeed only where the file system shares blocks.
    struct file_clone_range middle = {from, 4096, 8192, 16384}, rest = {from, 61440, 0, 32768};
    printf("%d", ioctl(to, FICLONERANGE, &middle));
    printf(" %ld", syscall(SYS_ioctl, to, FICLONERANGE, &rest));
    printf(" %d", ioctl(create("clone", O_TRUNC), FICLONE, from));
    return 0;
}
