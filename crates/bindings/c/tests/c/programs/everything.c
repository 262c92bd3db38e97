/* Uses the whole interface rightly. An argument is the log of a session. */

#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void *finish_job(void *argument) {
    wakeline_portable job = *(wakeline_portable *)argument;
    wakeline_span inside = wakeline_portable_enter(job);
    OK(wakeline_end(wakeline_begin("in job")));
    OK(wakeline_end(inside));
    OK(wakeline_portable_set(job, "done", wakeline_bool(true)));
    OK(wakeline_portable_end(job));
    return NULL;
}

static void spans(void) {
    wakeline_span step = wakeline_begin_with("step", NULL, 7), load = wakeline_begin("load");
    CHECK(wakeline_enabled() == (load.bits != 0));
    OK(wakeline_set(load, "rows", wakeline_int(-3)));
    OK(wakeline_set(load, "rate", wakeline_float(0.5)));
    OK(wakeline_set(load, "path", wakeline_text("caf\xc3\xa9\xff")));
    int file = open("data", O_WRONLY | O_CREAT, 0600);
    CHECK(write(file, "12345", 5) == 5 && close(file) == 0);
    wakeline_link loading = wakeline_current(), stepping = wakeline_link_to(step);
    OK(wakeline_end(load));

    wakeline_attribute stream = {"stream", wakeline_int(2)};
    OK(wakeline_record_on("kernel", &loading, WAKELINE_SAME_ROUND, "gpu0", 100, 350, &stream, 1));
    OK(wakeline_end(step));

    wakeline_portable job = wakeline_portable_start("job", &stepping, WAKELINE_SAME_ROUND);
    wakeline_link working = wakeline_portable_link(job);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, finish_job, &job) == 0 && pthread_join(thread, NULL) == 0);
    OK(wakeline_end(wakeline_begin_with("after job", &working, 8)));

    /* More at once than the table of handles starts with. */
    static wakeline_portable many[1000];
    for (int i = 0; i < 1000; i++)
        many[i] = wakeline_portable_start("many", NULL, i);
    for (int i = 0; i < 1000; i++)
        OK(wakeline_portable_end(many[i]));
}

static void forks(void) {
    wakeline_span around = wakeline_begin("forking");
    for (int i = 0, status; i < 4; i++) {
        if (fork() == 0) {
            OK(wakeline_end(wakeline_begin("child")));
            OK(wakeline_end(around));
            exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    OK(wakeline_end(around));
}

static void tasks_and_tensors(void) {
    float grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    wakeline_task fill, column, last;
    wakeline_access all = wakeline_bytes(WAKELINE_WRITES, grid, sizeof grid);
    wakeline_access second = wakeline_strided(WAKELINE_READS, &grid[0][1], 4, 12, 2);
    wakeline_access corner = wakeline_bytes(WAKELINE_UPDATES, &grid[0][2], 4);
    OK(wakeline_task_submit("fill", &all, 1, NULL, 0, &fill));
    OK(wakeline_task_submit("column", &second, 1, NULL, 0, &column));
    OK(wakeline_task_submit("last", &corner, 1, &column, 1, &last));
    CHECK(wakeline_task_number(last) == (wakeline_enabled() ? 3 : 0));
    OK(wakeline_task_end(wakeline_task_begin(fill)));

    uint64_t shape[] = {2}, one = 1;
    int64_t upwards[] = {-12};
    wakeline_tensor tensor = {&grid[1][1], WAKELINE_F32, 1, shape, upwards};
    OK(wakeline_tensor_dump("column", &tensor, &column, WAKELINE_BEFORE_TASK));
    OK(wakeline_tensor_dump("column", &tensor, &column,
                            WAKELINE_AFTER_TASK | WAKELINE_STATISTICS_ONLY));
    wakeline_tensor_set_budget(0);
#define DUMP(TYPE)                                                                                 \
    tensor = (wakeline_tensor){grid, WAKELINE_##TYPE, 1, &one, NULL};                              \
    OK(wakeline_tensor_dump(#TYPE, &tensor, NULL, 0));
    DUMP(BOOL) DUMP(I8) DUMP(I16) DUMP(I32) DUMP(I64) DUMP(U8) DUMP(U16) DUMP(U32) DUMP(U64)
    DUMP(F16) DUMP(BF16) DUMP(F32) DUMP(F64) DUMP(C64) DUMP(C128)
}

static void scopes_and_counters(void) {
    wakeline_gauge queue, arena;
    OK(wakeline_gauge_shared("queue", 64, &queue));
    OK(wakeline_gauge_per_thread("arena", WAKELINE_NO_CAPACITY, &arena));
    wakeline_scope scope = wakeline_scope_begin("assemble");
    wakeline_gauge_set(queue, 9);
    wakeline_gauge_add(arena, 100);
    wakeline_gauge_sub(arena, 70);
    wakeline_gauge_add(arena, 90);
    OK(wakeline_scope_end(scope));

    OK(wakeline_counters_choose_events("page-faults"));
    OK(wakeline_counters_end(wakeline_counters_begin("measured")));
    OK(wakeline_counters_choose_spans("chos*"));
    OK(wakeline_end(wakeline_begin("chosen")));
    OK(wakeline_counters_choose_spans(""));
}

int main(int count, char **arguments) {
    if (count > 1)
        OK(wakeline_session_open(arguments[1]));
    spans();
    forks();
    tasks_and_tensors();
    scopes_and_counters();
    WAKELINE_INFO("version %s, %0600d", wakeline_version(), 1);
    OK(wakeline_log_set_level(WAKELINE_LEVEL_WARN));
    WAKELINE_INFO("%d", (abort(), 0));
    if (count > 1)
        OK(wakeline_session_close());
}
