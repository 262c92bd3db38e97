// Makes a known number of calls on each kind of file that is left out, and is then killed.
#include "../harmless/check.h"
#include <execinfo.h>
#include <netdb.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

ssize_t __send(int, const void *, size_t, int);
__asm__(".symver __send, __send@" FIRST_GLIBC);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, void *, void *);

int main(void) {
    char text[8] = "1234567";
    int pipes[2], sockets[2], terminal[2], counter = eventfd(0, 0);
    CHECK(pipe(pipes) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0);
    CHECK(openpty(terminal, terminal + 1, NULL, NULL, NULL) == 0);
    for (int i = 0; i < 1000; i++) CHECK(write(pipes[1], text, 3) == 3); // @many
    CHECK(write(pipes[1], text, 7) == 7);                                // @one
    CHECK(write(terminal[1], text, 2) == 2);

    int error = dup(2);
    CHECK(dup2(terminal[1], 2) == 2);
    herror("a");
    psiginfo(&(siginfo_t){.si_signo = SIGHUP}, "b");
    backtrace_symbols_fd(&(void *){0}, 1, 2);
    dup2(error, 2);

    struct iovec part = {text, 5};
    struct mmsghdr message = {{.msg_iov = &part, .msg_iovlen = 1}};
    CHECK(send(sockets[0], text, 5, 0) == 5 && recv(sockets[1], text, 8, 0) == 5);
    CHECK(__send(sockets[0], text, 5, 0) == 5 && __recv_chk(sockets[1], text, 8, 8, 0) == 5);
    CHECK(sendto(sockets[0], text, 5, 0, NULL, 0) == 5 && recvfrom(sockets[1], text, 8, 0, NULL, NULL) == 5);
    CHECK(write(sockets[0], text, 5) == 5 && __recvfrom_chk(sockets[1], text, 8, 8, 0, NULL, NULL) == 5);
    CHECK(sendmsg(sockets[0], &message.msg_hdr, 0) == 5 && recvmsg(sockets[1], &message.msg_hdr, 0) == 5);
    CHECK(sendmmsg(sockets[0], &message, 1, 0) == 1 && recvmmsg(sockets[1], &message, 1, 0, NULL) == 1);
    CHECK(eventfd_write(counter, 1) == 0 && eventfd_read(counter, (eventfd_t *)text) == 0);

    append("kept", 1);
    append("private.secret", 4);
    CHECK(access("private.secret", F_OK) == 0);

    struct timeval patience = {0, 50000};
    CHECK(setsockopt(sockets[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    CHECK(read(sockets[1], text, 1) == -1); // @waits
    raise(SIGKILL);
}
