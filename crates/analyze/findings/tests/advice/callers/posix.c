#include "caller.h"
#include <dirent.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

// @advice(2) Buffer them, so that each request
// @advice(2) Collect the pieces in memory and write once, or use fwrite
long small_writes(int way) {
    int fd = create("out");
    FILE *stream = fdopen(fd, "w");
    setvbuf(stream, buffer, _IOFBF, MIB);
    FOR(n, MIB / 16) {
        if (way == 0)
            CHECK(write(fd, data + n * 16, 16) == 16);
        else if (way == 1)
            memcpy(buffer + n * 16, data + n * 16, 16);
        else
            fwrite(data + n * 16, 16, 1, stream);
    }
    if (way == 1)
        CHECK(write(fd, buffer, MIB) == MIB);
    fclose(stream);
    return size_of("out");
}

// @advice(2) Read a large block and parse that, or use fread
long small_reads(int way) {
    int fd = input("in", MIB);
    FILE *stream = fdopen(fd, "r");
    setvbuf(stream, buffer, _IOFBF, MIB);
    long sum = 0;
    if (way == 1)
        CHECK(read(fd, buffer, MIB) == MIB);
    FOR(n, MIB / 16) {
        char record[16];
        if (way == 0)
            CHECK(read(fd, record, 16) == 16);
        else if (way == 1)
            memcpy(record, buffer + n * 16, 16);
        else
            CHECK(fread(record, 16, 1, stream));
        sum += record[0];
    }
    return sum;
}

// @advice Give the stream a large buffer after opening it
long standard_error(int way) {
    dup2(create("out"), STDERR_FILENO);
    if (way)
        setvbuf(stderr, buffer, _IOFBF, MIB);
    FOR(n, 40000) fprintf(stderr, "step %ld\n", n);
    fflush(stderr);
    return size_of("out");
}

// @advice Flush once, after the loop
// @advice Move fflush out of the loop
long flushes(int way) {
    FILE *stream = fopen("out", "w");
    FOR(n, 40000) {
        fprintf(stream, "step %ld\n", n);
        if (way == 0)
            fflush(stream);
    }
    fclose(stream);
    return size_of("out");
}

// @advice Put the records in order in memory
long scattered_writes(int way) {
    int fd = create("out");
    FOR(n, SIZE / 256) {
        long at = shuffled(n, SIZE / 256) * 256;
        if (way)
            memcpy(buffer + at, data + n * 256, 256);
        else
            CHECK(pwrite(fd, data + n * 256, 256, at) == 256);
    }
    if (way)
        FOR(n, SIZE / MIB) CHECK(write(fd, buffer + n * MIB, MIB) == MIB);
    return size_of("out");
}

// @advice(2) Read large blocks and pick the pieces out
long one_field(int way) {
    enum { RECORD = 128, COUNT = SIZE / RECORD };
    int together = create("field");
    FOR(n, COUNT) buffer[n] = data[n * RECORD];
    CHECK(pwrite(together, buffer, COUNT, 0) == COUNT);
    int fd = input("records", SIZE);
    long sum = 0;
    if (way)
        CHECK(read(way == 1 ? fd : together, buffer, SIZE) > 0);
    FOR(n, COUNT) {
        if (way == 0)
            CHECK(pread(fd, buffer, 1, n * RECORD) == 1);
        sum += buffer[way == 0 ? 0 : way == 1 ? n * RECORD : n];
    }
    return sum;
}

static int by_offset(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

// @advice(3) Sort the requests by offset and join neighbours, or load or mmap
// @advice(2) Sort the requests by offset and join neighbours, or load the
long random_reads(int way) {
    enum { RECORD = 64, COUNT = SIZE / RECORD * 3 / 4 };
    static int offsets[COUNT];
    FOR(n, COUNT) offsets[n] = shuffled(n, SIZE / RECORD) * RECORD;
    int fd = input("in", SIZE);
    char *table = way == 3 ? mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0) : buffer;
    if (way == 1)
        qsort(offsets, COUNT, sizeof *offsets, by_offset);
    if (way == 2)
        CHECK(read(fd, table, SIZE) == SIZE);
    for (long first = 0, last; way < 2 && first < COUNT; first = last + 1) {
        for (last = first; way && last + 1 < COUNT && offsets[last + 1] - offsets[last] < 4096;)
            last++;
        long at = offsets[first], bytes = offsets[last] + RECORD - at;
        CHECK(pread(fd, table + at, bytes, at) == bytes);
    }
    long sum = 0;
    FOR(n, COUNT) sum += table[offsets[n]];
    return sum;
}

static long list(void) {
    DIR *folder = opendir(".");
    long count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        strcpy(buffer + 256 * count++, entry->d_name);
    closedir(folder);
    return count;
}

// @advice List the folder once, before the loop
long listings(int way) {
    FOR(n, 300) close(create(numbered(n)));
    begin();
    long kept = list(), sum = 0;
    FOR(n, 300) sum += way ? kept : list();
    return sum;
}

// @advice(3) List each folder once and look names up in memory
long search_path(int way) {
    const char *folders[] = {"a", "b", "c", "d"};
    char is_missing[4] = {0}, path[32];
    FOR(n, 4) mkdir(folders[n], 0755);
    close(create("d/font"));
    begin();
    if (way == 1)
        FOR(n, 4) {
            DIR *folder = opendir(folders[n]);
            is_missing[n] = 1;
            for (struct dirent *entry; (entry = readdir(folder));)
                is_missing[n] &= strcmp(entry->d_name, "font") != 0;
            closedir(folder);
        }
    long found = 0;
    FOR(step, 10000)
    for (int n = way == 3 ? 3 : 0; n < 4; n++) {
        if (is_missing[n])
            continue;
        snprintf(path, sizeof path, "%s/font", folders[n]);
        if (access(path, R_OK) == 0)
            found++;
        else if (way == 2)
            is_missing[n] = 1;
    }
    return found;
}

// @advice Ask once and keep the answer
long repeated_lookups(int way) {
    input("in", 100);
    long kept = size_of("in"), sum = 0;
    FOR(n, 40000) sum += way ? kept : size_of("in");
    return sum;
}

// @advice If a crash may lose the whole batch, write all the files and then call syncfs
// @advice If a crash may lose the whole batch, write all the files and then sync once
long synced_files(int way) {
    /* syncfs also waits for what others have left unwritten. */
    syncfs(create("other"));
    begin();
    FOR(n, 200) {
        int fd = create(numbered(n));
        CHECK(write(fd, data, 1000) == 1000 && (way || fsync(fd) == 0));
        close(fd);
    }
    return way ? syncfs(create("other")) : 0;
}

// @advice(2) Leave the stream its default buffer
long oversized_buffer(int way) {
    FILE *stream = fdopen(input("in", SIZE), "r");
    if (way == 0)
        setvbuf(stream, buffer, _IOFBF, MIB);
    long sum = 0;
    FOR(n, 400) {
        char record[64];
        long at = shuffled(n, 8) * MIB;
        if (way == 2)
            CHECK(pread(fileno(stream), record, 64, at) == 64);
        else
            CHECK(fseek(stream, at, SEEK_SET) == 0 && fread(record, 64, 1, stream));
        sum += record[0];
    }
    return sum;
}

// @advice Keep the data in a binary format.
// @advice Keep the data binary, and move whole arrays with fwrite
long printed(int way) {
    enum { COUNT = 50000 };
    static double values[COUNT], again[COUNT];
    FOR(n, COUNT) values[n] = 1.0 / (n + 3);
    FILE *stream = fopen("field", "w+");
    if (way)
        fwrite(values, sizeof values, 1, stream);
    else
        FOR(n, COUNT) fprintf(stream, "%.17g\n", values[n]);
    rewind(stream);
    if (way)
        CHECK(fread(again, sizeof again, 1, stream));
    else
        FOR(n, COUNT) CHECK(fscanf(stream, "%lg", again + n) == 1);
    return memcmp(values, again, sizeof values);
}

// @advice Read a large block into a buffer, and take the pieces
long pipe_reads(int way) {
    FILE *child = popen("seq 20000", "r");
    long lines = 0;
    for (long got; (got = read(fileno(child), buffer, way ? MIB : 1)) > 0;)
        FOR(n, got) lines += buffer[n] == '\n';
    return pclose(child) + lines;
}

// @advice Buffer them, unless the reader
long pipe_writes(int way) {
    FILE *child = popen("cat > out", "w");
    setvbuf(child, NULL, way ? _IOFBF : _IONBF, 0);
    FOR(n, 40000) fwrite(data + n, 16, 1, child);
    pclose(child);
    return size_of("out");
}

// @advice(3) Keep the data in memory and write it once at the end
long growing_table(int way) {
    enum { ROW = 4096, ROWS = 400 };
    int fd = create("out");
    FOR(n, ROWS) {
        long bytes = (n + 1) * ROW;
        if (way == 3)
            CHECK(write(fd, data + n * ROW, ROW) == ROW);
        else if (way == 0 || n == ROWS - 1 || (way == 2 && n % 20 == 0))
            CHECK(pwrite(fd, data, bytes, 0) == bytes);
    }
    return size_of("out");
}

// @advice(2) Keep the temporary data in memory, or in one file
long scratch(int way) {
    int kept = create("kept");
    long sum = 0;
    FOR(n, 2000) {
        int fd = way == 0 ? create("spill") : kept;
        if (way == 1)
            memcpy(buffer, data + n, 2000);
        else
            CHECK(pwrite(fd, data + n, 2000, 0) == 2000 && pread(fd, buffer, 2000, 0) == 2000);
        if (way == 0)
            CHECK(close(fd) == 0 && unlink("spill") == 0);
        sum += buffer[0];
    }
    return sum;
}

// @advice Do not sync a scratch file
long synced_scratch(int way) {
    long sum = 0;
    FOR(n, 100) {
        int fd = create("spill");
        CHECK(write(fd, data + n, 2000) == 2000 && (way || fsync(fd) == 0));
        CHECK(pread(fd, buffer, 2000, 0) == 2000 && close(fd) == 0 && unlink("spill") == 0);
        sum += buffer[0];
    }
    return sum;
}

// @advice(2) Open the file without that flag
long synchronous(int way) {
    int fd = open("out", O_WRONLY | O_CREAT | (way == 1 ? 0 : O_DSYNC), 0644);
    long piece = way == 2 ? MIB : 4096;
    FOR(n, MIB / piece) CHECK(write(fd, data, piece) == piece);
    CHECK(fdatasync(fd) == 0);
    return size_of("out");
}

// @advice(2) Move 1 MiB or more at a time, or open the file without O_DIRECT
long direct(int way) {
    cold(input("in", SIZE));
    int fd = open("in", O_RDONLY | (way == 2 ? 0 : O_DIRECT));
    long total = 0;
    for (long got; (got = read(fd, buffer, way == 1 ? MIB : 4096)) > 0;)
        total += got;
    return total;
}

// @advice(2) Hold the lock only while the file is changed
long locks(int way) {
    FOR(worker, 4) {
        if (fork())
            continue;
        int fd = create(numbered(way == 2 ? worker : 0));
        FOR(step, 5) {
            if (way == 1)
                usleep(10000);
            flock(fd, LOCK_EX);
            if (way != 1)
                usleep(10000);
            CHECK(pwrite(fd, data, 8, (step * 4 + worker) * 8) == 8);
            flock(fd, LOCK_UN);
        }
        _exit(0);
    }
    long finished = 0;
    for (int status; wait(&status) > 0;)
        finished += status == 0;
    return finished;
}

// @advice(3) Touch the mapping in order
long mapped(int way) {
    enum { PAGES = 4 * SIZE / 4096 };
    int fd = create("in");
    FOR(n, 4) CHECK(write(fd, data, SIZE) == SIZE);
    cold(fd);
    if (way == 3)
        FOR(n, 4) CHECK(pread(fd, buffer, SIZE, n * SIZE) == SIZE);
    char *table = mmap(NULL, 4 * SIZE, PROT_READ, MAP_SHARED | (way == 2 ? MAP_POPULATE : 0), fd, 0);
    if (way != 1)
        madvise(table, 4 * SIZE, MADV_RANDOM);
    long sum = 0;
    FOR(n, PAGES) sum += table[(way == 1 ? n : shuffled(n, PAGES)) * 4096];
    return sum;
}

// @advice(2) While TZ is unset
long local_times(int way) {
    CHECK((way == 1 ? setenv("TZ", ":/etc/localtime", 1) : unsetenv("TZ")) == 0);
    long sum = 0;
    FOR(n, 50000) {
        time_t at = 60 * n;
        struct tm parts;
        sum += (way == 2 ? localtime_r(&at, &parts) : localtime(&at))->tm_min;
    }
    return sum;
}
