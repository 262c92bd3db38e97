// Eight workers read a table, compute, save checkpoints and keep a diary, all the slow way.
//
//     cc -O2 -g -o workers workers.c && wakeline run -- ./workers && wakeline report workers.wake --html workers.html

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 8, STEPS = 6, CELLS = 8192, TABLE_BYTES = 8 << 20, CHUNK = 64 << 10 };

static double cells[CELLS];
static char chunk[CHUNK];

static long check(long result, const char *what) {
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return result;
}

static void make_table(void) {
    int table = check(open("table.bin", O_WRONLY | O_CREAT | O_TRUNC, 0644), "table.bin");
    for (int done = 0; done < TABLE_BYTES; done += CHUNK)
        check(write(table, chunk, CHUNK), "write");
    close(table);
}

static void load_table(void) {
    int table = check(open("table.bin", O_RDONLY), "table.bin");
    while (check(read(table, chunk, CHUNK), "read") > 0)
        cells[0] += chunk[0];
    close(table);
}

static void save_checkpoint(int file, int worker, int step) {
    off_t start = (off_t)(step * WORKERS + worker) * sizeof cells;
    for (int cell = 0; cell < CELLS; cell++)
        check(pwrite(file, &cells[cell], sizeof(double), start + cell * sizeof(double)), "pwrite");
}

static void note_progress(FILE *diary, int step) {
    for (int part = 0; part < 4; part++) {
        fprintf(diary, "step %d, part %d\n", step, part);
        fflush(diary);
        fdatasync(fileno(diary));
    }
}

static void work(int worker) {
    char name[32];
    snprintf(name, sizeof name, "diary-%d.txt", worker);
    FILE *diary = fopen(name, "w");
    check(diary ? 0 : -1, name);
    int checkpoint = check(open("checkpoint.bin", O_WRONLY | O_CREAT, 0644), "checkpoint.bin");
    for (int step = 0; step < STEPS; step++) {
        load_table();
        usleep(40000 + 9000 * worker); // Stands for the computation.
        save_checkpoint(checkpoint, worker, step);
        note_progress(diary, step);
    }
    close(checkpoint);
    fclose(diary);
}

int main(void) {
    make_table();
    for (int worker = 0; worker < WORKERS; worker++) {
        if (check(fork(), "fork") == 0) {
            work(worker);
            return 0;
        }
    }
    while (wait(NULL) > 0) {
    }
}
