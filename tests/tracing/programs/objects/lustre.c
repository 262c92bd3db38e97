/* Preloaded, stands in for a Lustre client: files named `plain`, `pooled` and `progressive` have
 * stripes, and /dev/shm is another file system. The structures follow lustre_user.h. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct target { uint64_t object[2]; uint32_t generation, index; };
struct layout { uint32_t magic, pattern; uint64_t object[2]; uint32_t size; uint16_t count, generation; };
struct entry { uint32_t id, flags; uint64_t start, end; uint32_t offset, size; uint64_t padding[2]; };
struct composite { uint32_t magic, size, generation; uint16_t flags, count; uint64_t padding[2]; struct entry entries[]; };

static size_t lay_out(void *room, int has_pool, uint32_t size, uint16_t count, int listed) {
    *(struct layout *)room = (struct layout){.magic = has_pool ? 0x0BD30BD0 : 0x0BD10BD0, .size = size, .count = count};
    struct target *targets = room + sizeof(struct layout) + 16 * has_pool;
    for (int at = 0; at < listed; at++) targets[at] = (struct target){.index = 7 + 300 * at};
    return (void *)(targets + listed) - room;
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
    const char *volatile given = path;
    return syscall(SYS_statx, folder, given && !strcmp(given, "/sys/fs/lustre") ? "/" : given, flags, mask, status);
}

int lustre_ioctl(int fd, unsigned long request, void *room) __asm__("ioctl");
int lustre_ioctl(int fd, unsigned long request, void *room) {
    if (request != _IOW('f', 155, long)) return syscall(SYS_ioctl, fd, request, room);
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t (*plain_readlink)(const char *, char *, size_t) = dlsym(RTLD_NEXT, "readlink");
    plain_readlink(link, path, sizeof path - 1);
    if (!strncmp(path, "/dev/shm/", 9)) return errno = ENOTTY, -1;
    /* Before 2.10, a client takes only plain magics. Since then, it reads past its own memory for a
     * caller that gives one with room to spare. */
    int is_plain = ((struct layout *)room)->magic != 0x0BD60BD0;
    if (getenv("OLD_CLIENT") && !is_plain) return errno = EINVAL, -1;
    if (!getenv("OLD_CLIENT") && is_plain) abort();
    if (is_plain && ((struct layout *)room)->count < 3) return errno = EOVERFLOW, -1;
    const char *name = strrchr(path, '/') + 1;
    if (!strcmp(name, "plain")) return lay_out(room, 0, 1 << 20, 1, 1), 0;
    if (!strcmp(name, "pooled")) return lay_out(room, 1, 4 << 20, 3, 3), 0;
    if (!strcmp(name, "foreign")) return errno = EIO, -1;
    if (strcmp(name, "progressive") || is_plain) return errno = ENODATA, -1;
    struct composite *all = room;
    *all = (struct composite){.magic = 0x0BD60BD0, .count = 2};
    uint32_t first = sizeof *all + 2 * sizeof(struct entry), bytes = lay_out(room + first, 0, 1 << 16, 2, 2);
    all->entries[0] = (struct entry){1, 0x10, 0, 1 << 30, first, bytes};
    all->entries[1] = (struct entry){2, 0, 1 << 30, UINT64_MAX, first + bytes, lay_out(room + first + bytes, 1, 1 << 24, 16, 0)};
    return 0;
}
