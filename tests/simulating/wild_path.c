// Gives the kernel a path that is no address, which is an error and no crash.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

int main(void) {
    const char *volatile path = (const char *)8;
    puts(open(path, O_RDONLY) < 0 && errno == EFAULT ? "refused" : "opened");
}
