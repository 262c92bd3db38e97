// An application whose work is in its own library, which writes through a helper that has no symbol.
#include <fcntl.h>
#include <unistd.h>

void simulate(void);

#ifdef LIBRARY
static void put(const char *name) {
    int fd = open(name, O_WRONLY | O_CREAT, 0600);
    if (write(fd, "x", 1) != 1) // @write
        _exit(1);
    close(fd);
}

void save_trajectory(void) { put("trajectory"); }

void save_restart(void) { put("restart"); }

void simulate(void) {
    save_trajectory();
    save_restart();
}
#else
int main(void) {
    simulate(); // @simulate
}
#endif
