// Each marked line waits for what its comment says, and no other line does.
#include "../harmless/check.h"
#include <arpa/inet.h>
#include <linux/futex.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <threads.h>

static pthread_barrier_t barrier;
static struct timespec moment = {0, 1000000};

static void *worker(void *unused) {
    sem_t never;
    CHECK(sem_init(&never, 0, 0) == 0 && sem_timedwait(&never, &moment) == -1);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void for_threads(void) {
    pthread_t thread;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;
    int word = 0;
    CHECK(!pthread_barrier_init(&barrier, NULL, 2) && !pthread_create(&thread, NULL, worker, NULL));
    pthread_barrier_wait(&barrier); //= waiting
    CHECK(pthread_join(thread, NULL) == 0); //= waiting
    CHECK(pthread_mutex_lock(&mutex) == 0 && sem_init(&semaphore, 0, 1) == 0);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &moment) == ETIMEDOUT); //= waiting
    CHECK(sem_wait(&semaphore) == 0);
    CHECK(sem_timedwait(&semaphore, &moment) == -1 && errno == ETIMEDOUT); //= waiting
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &moment) == -1 && errno == ETIMEDOUT); //= waiting
    CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
}

static void for_children(void) {
    siginfo_t info;
    if (fork() == 0) _exit(0);
    CHECK(waitid(P_ALL, 0, &info, WEXITED | WNOWAIT) == 0); //= waiting
    CHECK(wait(NULL) > 0); //= waiting
    CHECK(waitpid(-1, NULL, WNOHANG) == -1);
    CHECK(system("exit 0") == 0); //= waiting
    CHECK(pclose(popen("exit 0", "r")) == 0); //= waiting
}

static void for_time(void) {
    CHECK(nanosleep(&moment, NULL) == 0); //= sleeping
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &moment, NULL) == 0); //= sleeping
    CHECK(thrd_sleep(&moment, NULL) == 0); //= sleeping
    CHECK(usleep(1000) == 0); //= sleeping
    CHECK(poll(NULL, 0, 1) == 0); //= sleeping
    CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 1000}) == 0); //= sleeping
    CHECK(poll(NULL, 0, 0) == 0 && select(0, NULL, NULL, NULL, &(struct timeval){0, 0}) == 0);
}

static void for_descriptors(void) {
    int pipe_ends[2], pair[2], epoll = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(server, &address, bytes) && !listen(server, 1) && !getsockname(server, &address, &bytes));
    CHECK(write(client, "", 0) == -1); //? Seen before it has an address.
    CHECK(connect(client, &address, bytes) == 0); //= waiting_locally
    CHECK(accept(server, NULL, NULL) >= 0); //= waiting_locally
    // Any host could send to this one, were it bound.
    int far = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(setsockopt(far, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000}, sizeof(struct timeval)) == 0);
    CHECK(recv(far, &event, 1, 0) == -1 && errno == EAGAIN); //= waiting_remotely
    struct addrinfo *found;
    CHECK(getaddrinfo("127.0.0.1", NULL, &(struct addrinfo){AI_NUMERICHOST}, &found) == 0);
    CHECK(getaddrinfo("127.0.0.1", NULL, NULL, &found) == 0); //= waiting_remotely

    struct pollfd all[] = {{pipe_ends[0], POLLIN}, {pair[0], POLLIN}, {client, POLLIN}, {far, POLLIN}};
    CHECK(poll(all, 1, 1) == 0); //= waiting
    CHECK(poll(all, 2, 1) == 0); //= waiting
    CHECK(poll(all, 3, 1) == 0); //= waiting_locally
    CHECK(ppoll(all, 4, &moment, NULL) == 0); //= waiting_remotely
    CHECK(poll((void *)8, 1, 1) == -1 && errno == EFAULT);
    fd_set set;
    FD_ZERO(&set);
    FD_SET(client, &set);
    CHECK(pselect(client + 1, &set, NULL, NULL, &moment, NULL) == 0); //= waiting_locally

    CHECK(epoll_wait(epoll, &event, 1, 1) == 0); //= sleeping
    for (int at = 0; at < 4; at++) CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, all[at].fd, &event) == 0);
    CHECK(epoll_wait(epoll, &event, 1, 1) == 0); //= waiting_remotely
    CHECK(close(far) == 0); //?
    CHECK(epoll_pwait(epoll, &event, 1, 1, NULL) == 0); //= waiting_locally
    CHECK(!epoll_ctl(epoll, EPOLL_CTL_DEL, client, NULL) && !epoll_ctl(epoll, EPOLL_CTL_DEL, pair[0], NULL));
    CHECK(epoll_wait(epoll, &event, 1, 1) == 0); //= waiting
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    for_threads();
    for_children();
    for_time();
    for_descriptors();
    signal(SIGALRM, _exit);
    tick_every(20000);
    pause(); //= sleeping
    return 1;
}
