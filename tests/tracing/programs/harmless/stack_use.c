// Prints how much stack each call takes, found by painting the stack below it.
#include "check.h"
#include <aio.h>
#include <dirent.h>
#include <ftw.h>
#include <glob.h>
#include <linux/fs.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <wchar.h>

#define PAINT 0x5a5aa5a55a5aa5a5
#define DEPTH (48 << 10)

static struct { const char *text; long bytes; } results[512];
static int count;

// A function that makes calls keeps nothing below its stack pointer.
#define MEASURE(call) do { \
        volatile unsigned long *top, *word; \
        __asm__ volatile(READ_STACK_POINTER : "=r"(top)); \
        for (word = top - DEPTH / 8; word < top; word++) *word = PAINT; \
        call; \
        for (word = top - DEPTH / 8; *word == PAINT;) word++; \
        results[count].bytes = 8 * (top - word); \
        results[count++].text = #call; \
    } while (0)

// Often enough to be remembered, and to fill several segments.
#define OFTEN(call) MEASURE(for (int turn = 0; turn < 3000; turn++) call)

static char buffer[8192], long_name[250];
static struct stat attributes;
static struct iovec part = {buffer, 1};
static off_t offset;
static int fd, other;

static void report(void) {
    for (int index = 0; index < count; index++)
        dprintf(1, "%ld %s\n", results[index].bytes, results[index].text);
    count = 0;
}

static void descriptors(void) {
    MEASURE(fd = open("file", O_RDWR | O_CREAT, 0666));
    MEASURE(other = openat(AT_FDCWD, "./../work/other", O_RDWR | O_CREAT | O_APPEND, 0666));
    CHECK(fd >= 0 && other >= 0);
    OFTEN(write(fd, buffer, 1));
    OFTEN(write(other, buffer, 1));
    OFTEN(pread(fd, buffer, 1, 0));
    OFTEN(lseek(fd, 0, SEEK_SET));
    MEASURE(read(fd, buffer, sizeof buffer));
    MEASURE(pwrite(fd, buffer, 1, 0));
    MEASURE(readv(fd, &part, 1));
    MEASURE(pwritev(fd, &part, 1, 0));
    MEASURE(pwritev2(fd, &part, 1, -1, 0));
    MEASURE(fstat(fd, &attributes));
    MEASURE(fstatat(fd, "", &attributes, AT_EMPTY_PATH));
    MEASURE(fsync(fd));
    MEASURE(ftruncate(fd, 100));
    MEASURE(posix_fallocate(fd, 0, 200));
    MEASURE(posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL));
    MEASURE(flock(fd, LOCK_SH));
    MEASURE(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK}));
    MEASURE(fchmod(fd, 0600));
    MEASURE(close(dup(fd)));
    MEASURE(write(dup2(fd, 300), buffer, 1));
    MEASURE(fcntl(fd, F_DUPFD, 0));
    MEASURE(close_range(300, 400, 0));
    MEASURE(other = creat("copy", 0666));
    MEASURE(sendfile(other, fd, &offset, 1));
    // `fd` has duplicates now, so each burst is a stretch, which the call after it ends.
    OFTEN(write(fd, buffer, 1));
    MEASURE(lseek(fd, 1, SEEK_CUR));
    OFTEN(writev(fd, &part, 1));
    OFTEN(syscall(SYS_write, fd, buffer, 1));
    MEASURE(copy_file_range(fd, NULL, other, NULL, 1, 0));
    MEASURE(ioctl(other, FICLONE, fd));
    MEASURE(munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0), 1));
    MEASURE(close(memfd_create("memory", 0)));
    MEASURE(close(open(".", O_TMPFILE | O_RDWR, 0600)));
    MEASURE(close(mkstemp(strcpy(buffer, "XXXXXX"))));
    static int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    MEASURE(send(ends[0], buffer, 1, 0));
    MEASURE(recv(ends[1], buffer, 1, 0));
    MEASURE(poll(&(struct pollfd){ends[1], POLLIN}, 1, 1));
    MEASURE(select(0, NULL, NULL, NULL, &(struct timeval){0, 1}));
    MEASURE(connect(ends[0], &(struct sockaddr){AF_UNIX}, sizeof(struct sockaddr)));
    MEASURE(usleep(1));
    MEASURE(sigaction(SIGUSR1, NULL, NULL));
    // Inherited, not open, and with a long name.
    MEASURE(read(0, buffer, 0));
    MEASURE(write(999, buffer, 1));
    MEASURE(fsync(999));
    MEASURE(close(open(memset(long_name, 'x', sizeof long_name - 1), O_RDWR | O_CREAT, 0666)));
    MEASURE(syscall(SYS_openat, AT_FDCWD, "file", O_RDONLY));
    MEASURE(syscall(SYS_pwrite64, fd, buffer, 1, 0));
    MEASURE(syscall(SYS_write, other, buffer, 1));
    MEASURE(syscall(SYS_newfstatat, AT_FDCWD, "file", &attributes, 0));
    MEASURE(syscall(SYS_renameat, AT_FDCWD, "file", AT_FDCWD, "file"));
    MEASURE(syscall(SYS_copy_file_range, fd, NULL, other, NULL, 1, 0));
}

static int visit(const char *path, const struct stat *found, int kind, struct FTW *at) { return 0; }

static void paths(void) {
    static struct statx extended;
    static struct statvfs mount;
    static struct dirent **names;
    static glob_t matches;
    DIR *folder;
    OFTEN(stat("file", &attributes));
    OFTEN(close(open("file", O_RDONLY)));
    MEASURE(statx(AT_FDCWD, "missing", 0, STATX_ALL, &extended));
    MEASURE(access("file", R_OK));
    MEASURE(statvfs(".", &mount));
    MEASURE(mkdir("folder", 0777));
    MEASURE(link("file", "folder/link"));
    MEASURE(symlink("file", "symlink"));
    MEASURE(readlink("symlink", buffer, 100));
    MEASURE(realpath("symlink", buffer));
    MEASURE(truncate("copy", 0));
    MEASURE(chmod("copy", 0600));
    MEASURE(getxattr("copy", "user.none", buffer, 1));
    MEASURE(folder = opendir("folder"));
    MEASURE(rename("folder", "moved"));
    MEASURE(unlinkat(dirfd(folder), "link", 0));
    MEASURE(while (readdir(folder)));
    MEASURE(rewinddir(folder));
    MEASURE(closedir(folder));
    MEASURE(scandir(".", &names, NULL, NULL));
    MEASURE(nftw(".", visit, 4, 0));
    MEASURE(glob("*", 0, NULL, &matches));
    MEASURE(rmdir("moved"));
    MEASURE(remove("symlink"));
}

static void streams(void) {
    FILE *stream;
    MEASURE(stream = fopen("stream", "w+"));
    OFTEN(fwrite(buffer, 1, sizeof buffer, stream));
    MEASURE(fputs("12 lines\n", stream));
    MEASURE(fflush(stream));
    OFTEN(fprintf(stream, "%d\n", turn));
    MEASURE(fseek(stream, 0, SEEK_SET));
    MEASURE(fgetc(stream));
    MEASURE(fread(buffer, 1, sizeof buffer, stream));
    MEASURE(fgets(buffer, sizeof buffer, stream));
    MEASURE(fscanf(stream, "%8000c", buffer));
    MEASURE(setvbuf(stream, NULL, _IONBF, 0));
    MEASURE(fputc('x', stream));
    MEASURE(fprintf(stream, "%d", 1));
    MEASURE(stream = freopen("stream", "a", stream));
    MEASURE(fputws(L"wide", stream));
    MEASURE(fclose(stream));
    MEASURE(fclose(fdopen(dup(fd), "r")));
    MEASURE(fclose(tmpfile()));
    MEASURE(dprintf(fd, "%d", 1));
}

static void background(void) {
    static struct aiocb request;
    request = (struct aiocb){.aio_fildes = fd, .aio_buf = buffer, .aio_nbytes = 1};
    MEASURE(aio_write(&request));
    MEASURE(while (aio_error(&request) == EINPROGRESS));
    MEASURE(aio_return(&request));
}

static void *first_write(void *unused) {
    MEASURE(pwrite(fd, "new thread", 1, 0));
    return unused;
}

static void *first_lookup(void *unused) {
    MEASURE(stat("new thread", &attributes));
    return unused;
}

static void processes(void) {
    static char *arguments[] = {"true", NULL};
    pid_t child;
    MEASURE(posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ));
    MEASURE(waitpid(child, NULL, 0));
    MEASURE(execv("/missing", arguments));
    MEASURE(execlp("missing", "missing", NULL));
    MEASURE(execve("/missing", arguments, arguments + 1));
    MEASURE(system("true"));
    MEASURE(if (!(child = vfork())) _exit(0));
    reap(child);
    report();
    // This child learns that it is one only in its first call.
    if (!(child = fork_by(syscall))) {
        MEASURE(write(fd, "new process", 1));
        report();
        _exit(0);
    }
    reap(child);
    MEASURE(child = fork());
    if (!child) report(), _exit(0);
    reap(child);
}

// Also called from Python, whose frames are then read.
int main(void) {
    descriptors(), paths(), streams(), background();
    for (int index = 0; index < 2; index++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, index ? first_lookup : first_write, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    processes();
    report();
    return 0;
}
