// Calls that must fail with EFAULT, where a careless tracer would crash.
#include "check.h"
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define FAULTS(call) CHECK((errno = 0, (long)(call) == -1 && errno == EFAULT))

int main(void) {
    char *end = guarded_stack(2 * PAGE_BYTES) + PAGE_BYTES;
    CHECK(mprotect(end, 4096, PROT_NONE) == 0);
    // A string that runs into an unreadable page, and an array that does.
    char *endless = memset(end - 8, 'a', 8), *none[] = {NULL};
    void *volatile bad[] = {end, end - 7, (void *)8, (void *)-4096L};
    int fd = create("file"), sink = open("/dev/null", O_WRONLY), pair[2];
    struct stat attributes;
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    put(fd, 1);
    for (int i = 0; i < 4; i++) {
        void *pointer = bad[i];
        FAULTS(open(pointer, O_RDONLY));
        FAULTS(stat(pointer, &attributes));
        FAULTS(fstatat(fd, pointer, &attributes, AT_EMPTY_PATH));
        FAULTS(rename("file", pointer));
        FAULTS(writev(fd, pointer, 1));
        FAULTS(sendfile(sink, fd, pointer, 1));
        FAULTS(ioctl(fd, FICLONERANGE, pointer));
        FAULTS(sendmsg(pair[0], pointer, 0));
        FAULTS(execve(pointer, none, none));
        FAULTS(execve("/bin/true", pointer, none));
        FAULTS(execve("/bin/true", none, (char *[]){endless, NULL}));
        FAULTS(prctl(PR_SET_SECCOMP, 2, pointer));
    }
    append("after", 1);
    return 0;
}
