/* Each call is wrong, or comes at a bad time. The argument is the log of a session. */

#define _DEFAULT_SOURCE
#include <pthread.h>
#include <string.h>

#include "check.h"

/* These are errors whether or not anything records. */
static void bad_arguments(void) {
    wakeline_span span = wakeline_begin("valid");
    wakeline_task task = {1};
    wakeline_gauge gauge;
    wakeline_value no_kind = {0, {0}};
    wakeline_attribute no_key = {NULL, wakeline_int(1)};

    GIVES(NULL_POINTER, wakeline_session_open(NULL));
    wakeline_span refused = wakeline_begin(NULL);
    CHECK(strstr(wakeline_last_error(), "`name` is a null pointer"));
    GIVES(INVALID, wakeline_set(refused, "key", wakeline_int(1)));
    GIVES(INVALID, wakeline_end(refused));
    GIVES(INVALID, wakeline_end(wakeline_begin_with(NULL, NULL, 0)));
    GIVES(INVALID, wakeline_portable_end(wakeline_portable_start(NULL, NULL, 0)));
    GIVES(INVALID, wakeline_scope_end(wakeline_scope_begin(NULL)));
    GIVES(INVALID, wakeline_counters_end(wakeline_counters_begin(NULL)));
    GIVES(NULL_POINTER, wakeline_set(span, NULL, wakeline_int(1)));
    GIVES(NULL_POINTER, wakeline_set(span, "key", wakeline_text(NULL)));
    GIVES(INVALID, wakeline_set(span, "key", no_kind));
    GIVES(NULL_POINTER, wakeline_record_on("kernel", NULL, 0, NULL, 1, 2, NULL, 0));
    GIVES(NULL_POINTER, wakeline_record_on("kernel", NULL, 0, "gpu", 1, 2, NULL, 1));
    GIVES(NULL_POINTER, wakeline_record_on("kernel", NULL, 0, "gpu", 1, 2, &no_key, 1));
    GIVES(INVALID, wakeline_record_on("kernel", NULL, 0, "gpu", 1, 2, &no_key, (size_t)-1));
    GIVES(INVALID, wakeline_record_on("kernel", NULL, 0, "gpu", 2, 1, NULL, 0));
    GIVES(NULL_POINTER, wakeline_log(WAKELINE_LEVEL_ERROR, NULL, 0, NULL, NULL));
    GIVES(INVALID, wakeline_log_set_level((wakeline_level)7));
    GIVES(NULL_POINTER, wakeline_counters_choose_spans(NULL));
    GIVES(NULL_POINTER, wakeline_counters_choose_events(NULL));
    GIVES(INVALID, wakeline_counters_choose_events("sheep"));
    GIVES(NULL_POINTER, wakeline_gauge_shared(NULL, 1, &gauge));
    GIVES(NULL_POINTER, wakeline_gauge_per_thread("gauge", 1, NULL));

    wakeline_access too_far = {UINT64_MAX, 2, 0, 1, WAKELINE_READS}, no_mode = {8, 8, 0, 1, 0};
    GIVES(NULL_POINTER, wakeline_task_submit("task", NULL, 0, NULL, 0, NULL));
    GIVES(NULL_POINTER, wakeline_task_submit("task", NULL, 1, NULL, 0, &task));
    GIVES(NULL_POINTER, wakeline_task_submit("task", NULL, 0, NULL, 1, &task));
    GIVES(INVALID, wakeline_task_submit("task", &too_far, 1, NULL, 0, &task));
    GIVES(INVALID, wakeline_task_submit("task", &no_mode, 1, NULL, 0, &task));
    CHECK(task.bits == 0);

    uint64_t two[] = {2}, huge[] = {UINT64_MAX, UINT64_MAX};
    int64_t wild[] = {INT64_MIN};
#define DUMP(...) wakeline_tensor_dump("tensor", &(wakeline_tensor){__VA_ARGS__}, NULL, 0)
    GIVES(NULL_POINTER, DUMP(NULL, WAKELINE_U8, 1, two, NULL));
    GIVES(NULL_POINTER, DUMP(two, WAKELINE_U8, 1, NULL, NULL));
    GIVES(INVALID, DUMP(two, WAKELINE_U8, 2, huge, NULL));
    GIVES(INVALID, DUMP(two, WAKELINE_U8, (size_t)-1, two, NULL));
    GIVES(INVALID, DUMP(two, WAKELINE_U8, 1, two, wild));
    GIVES(INVALID, DUMP(two, (wakeline_type)0, 1, two, NULL));
    wakeline_tensor valid = {two, WAKELINE_U8, 1, two, NULL};
    GIVES(NULL_POINTER, wakeline_tensor_dump("tensor", NULL, NULL, 0));
    GIVES(NULL_POINTER, wakeline_tensor_dump("tensor", &valid, NULL, WAKELINE_AFTER_TASK));
    GIVES(INVALID, wakeline_tensor_dump("tensor", &valid, &task, 3));
    OK(wakeline_end(span));
}

static void unbalanced_ends(void) {
    wakeline_span span = wakeline_begin("once");
    wakeline_scope scope = wakeline_scope_begin("once");
    wakeline_measurement measurement = wakeline_counters_begin("once");
    wakeline_portable portable = wakeline_portable_start("once", NULL, 0);
    wakeline_task task;
    OK(wakeline_task_submit("once", NULL, 0, NULL, 0, &task));
    wakeline_task_run run = wakeline_task_begin(task);
#define TWICE(call) OK(call); GIVES(UNBALANCED, call)
    TWICE(wakeline_end(span));
    TWICE(wakeline_scope_end(scope));
    TWICE(wakeline_counters_end(measurement));
    TWICE(wakeline_portable_end(portable));
    TWICE(wakeline_task_end(run));
    /* Its slot is used again meanwhile. */
    for (int i = 0; i < 600; i++) {
        wakeline_portable later = wakeline_portable_start("later", NULL, 0);
        GIVES(UNBALANCED, wakeline_portable_set(portable, "key", wakeline_int(1)));
        OK(wakeline_portable_end(later));
    }
}

static void made_up_handles(void) {
    for (uint64_t bits = 1, i = 0; i < 1000; i++, bits = bits * 6364136223846793005u + 1) {
        wakeline_end((wakeline_span){bits});
        wakeline_link_to((wakeline_span){bits});
        wakeline_scope_end((wakeline_scope){bits});
        wakeline_counters_end((wakeline_measurement){bits});
        wakeline_task_end((wakeline_task_run){bits});
        wakeline_gauge_add((wakeline_gauge){bits}, 1);
        GIVES(UNBALANCED, wakeline_portable_end((wakeline_portable){bits}));
    }
}

static void last_words(void *unused) {
    (void)unused;
    OK(wakeline_end(wakeline_begin("teardown")));
    OK(wakeline_scope_end(wakeline_scope_begin("teardown")));
    OK(wakeline_counters_end(wakeline_counters_begin("measured in teardown")));
    OK(wakeline_log(WAKELINE_LEVEL_INFO, NULL, 0, NULL, "last words"));
    GIVES(INVALID, wakeline_end(wakeline_begin(NULL)));
}

static int calls_survived;

/* No call may act on the cancellation, and the thread's destructors come after the SDK's. */
static void *cancelled(void *log) {
    pthread_key_t key;
    pthread_cancel(pthread_self());
    OK(wakeline_session_open(log));
    OK(wakeline_scope_end(wakeline_scope_begin("cancelled")));
    OK(wakeline_counters_end(wakeline_counters_begin("cancelled")));
    OK(wakeline_log(WAKELINE_LEVEL_INFO, NULL, 0, NULL, "still here"));
    CHECK(pthread_key_create(&key, last_words) == 0 && pthread_setspecific(key, log) == 0);
    calls_survived = 1;
    pthread_testcancel();
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t thread;
    void *ending;
    CHECK(count == 2 && !*wakeline_last_error());
    bad_arguments();
    GIVES(UNBALANCED, wakeline_session_close());
    GIVES(IO, wakeline_session_open("no/such/folder/log.wake"));
    CHECK(strstr(wakeline_last_error(), "no/such/folder"));

    CHECK(pthread_create(&thread, NULL, cancelled, arguments[1]) == 0);
    CHECK(pthread_join(thread, &ending) == 0 && ending == PTHREAD_CANCELED && calls_survived);
    GIVES(BUSY, wakeline_session_open("second.wake"));
    bad_arguments();
    unbalanced_ends();
    made_up_handles();
    uint64_t page[] = {4096};
    GIVES(UNREADABLE, DUMP((void *)4096, WAKELINE_U8, 1, page, NULL));
    OK(wakeline_session_close());
}
