/* Saves a grid twice: one value at a time, and all at once. */
#include <fcntl.h>
#include <unistd.h>

enum { CELLS = 250000 };
static double grid[CELLS];

static int save_each(int fd) {
    for (int i = 0; i < CELLS; i++)
        if (write(fd, &grid[i], sizeof grid[i]) < 0)
            return 1;
    return 0;
}

static int save_all(int fd) {
    return write(fd, grid, sizeof grid) < 0;
}

int main(void) {
    int fd = open("grid.bin", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    return save_each(fd) || save_all(fd) || close(fd);
}
