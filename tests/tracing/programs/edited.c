// One program before and, with -DEDITED, after an edit that moves every line.

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static char block[4096];
#define KEEP __attribute__((noinline)) static

#ifndef EDITED
#line 100
KEEP int save(int head, int body) {
    int failures = 0;
    failures += write(head, block, 100) < 0;
    for (int i = 0; i < 300; i++) failures += write(body, block, 10) < 0;
    failures += ftruncate(head, 10) < 0;
    failures += fsync(head) < 0;
    return failures;
}
KEEP int load(int body) { return pread(body, block, 50, 0) < 0; }
#else
// The write to `head` now has the line that the loop had, and two calls have changed places.
#line 100
KEEP int save(int head, int body) {
    int failures = 0;
    failures += lseek(head, 0, SEEK_SET) < 0;
    failures += write(head, block, 100) < 0;
    for (int i = 0; i < 3; i++) failures += write(body, block, 1000) < 0;
    failures += fsync(head) < 0;
    failures += ftruncate(head, 10) < 0;
    return failures;
}
#define load restore
KEEP int load(int body) { return pread(body, block, 4000, 0) < 0; }
#endif

#line 200
int main(void) {
    int head = open("head", O_RDWR | O_CREAT, 0600);
    int body = open("body", O_RDWR | O_CREAT, 0600);
    return save(head, body) || load(body);
}
