#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void save(void) {
    FILE *table = fopen("table", "w"); // @open
    for (int row = 0; row < 20000; row++) {
        fprintf(table, "%d\n", row); // @write
    }
    fclose(table); // @close
}

static long load(void) {
    char block[1000];
    long total = 0, bytes;
    int fd = open("table", O_RDONLY);
    while ((bytes = read(fd, block, sizeof block)) > 0) { // @read
        total += bytes;
    }
    return total;
}

int main(void) {
    save();
    printf("%ld\n", load());
    return 3;
}
