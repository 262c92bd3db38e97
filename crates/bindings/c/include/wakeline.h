/* Wakeline's SDK for C99 and later: spans, a text logger and four collectors.
 * wakeline.hpp adds guards for C++.
 *
 * Under `wakeline run` nothing needs setting up. Alone, a program can open a session that writes a
 * log. With neither, nothing is recorded.
 *
 * Every function may be called from any thread, and after a fork. None changes errno, is a
 * cancellation point, or keeps a pointer that it was given. Text is UTF-8; other bytes are replaced.
 * A handle whose bits are 0 stands for nothing, and is accepted everywhere. */

#ifndef WAKELINE_H
#define WAKELINE_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

/* A function that begins something returns a handle instead. If it refused the call, each use of
 * that handle gives WAKELINE_INVALID. */
typedef enum wakeline_status {
    WAKELINE_OK = 0,
    WAKELINE_NULL_POINTER = 1,
    WAKELINE_UNBALANCED = 2, /* It has ended already, or is not open on this thread. */
    WAKELINE_INVALID = 3,    /* An impossible shape, range, time, type, level or event. */
    WAKELINE_UNREADABLE = 4, /* Part of a tensor is not readable memory. */
    WAKELINE_LIMIT = 5,
    WAKELINE_BUSY = 6, /* A session is open already, or a portable span stays in use. */
    WAKELINE_IO = 7,
    WAKELINE_INTERNAL = 8 /* A bug in Wakeline. */
} wakeline_status;

/* The cause of this thread's latest failure, and what to do; "" if there was none. It is valid
 * until the thread's next failure. */
const char *wakeline_last_error(void);

const char *wakeline_version(void);

/* ---- Sessions ---- */

/* Records this process, and those that it forks, until wakeline_session_close or exit. Under
 * `wakeline run` a session does nothing, and records go to that command's log. */
wakeline_status wakeline_session_open(const char *path);
/* Writes the log. In a forked child it leaves the parent's session alone. */
wakeline_status wakeline_session_close(void);

/* ---- Spans ---- */

/* A span that a thread is in. */
typedef struct wakeline_span { uint64_t bits; } wakeline_span;
/* A span that belongs to no thread. */
typedef struct wakeline_portable { uint64_t bits; } wakeline_portable;
/* Names a span as the parent of others, in any thread or process of the run, even after its end. It
 * is plain bytes, for a pipe, a queue or an MPI message. */
typedef struct wakeline_link { uint64_t bits[3]; } wakeline_link;

/* In place of a round: the span is in its parent's, if that has one. */
#define WAKELINE_SAME_ROUND UINT64_MAX

enum { WAKELINE_VALUE_BOOL = 1, WAKELINE_VALUE_INT, WAKELINE_VALUE_FLOAT, WAKELINE_VALUE_TEXT };

/* Made by the four functions below. */
typedef struct wakeline_value {
    uint32_t kind;
    union {
        int64_t integer;
        double real;
        const char *text;
    } as;
} wakeline_value;

typedef struct wakeline_attribute {
    const char *key;
    wakeline_value value;
} wakeline_attribute;

static inline wakeline_value wakeline_bool(bool truth) {
    wakeline_value value = {WAKELINE_VALUE_BOOL, {truth}};
    return value;
}

static inline wakeline_value wakeline_int(int64_t integer) {
    wakeline_value value = {WAKELINE_VALUE_INT, {integer}};
    return value;
}

static inline wakeline_value wakeline_float(double real) {
    wakeline_value value = {WAKELINE_VALUE_FLOAT, {0}};
    value.as.real = real;
    return value;
}

static inline wakeline_value wakeline_text(const char *text) {
    wakeline_value value = {WAKELINE_VALUE_TEXT, {0}};
    value.as.text = text;
    return value;
}

/* Whether spans go anywhere, and so whether attributes are worth working out. */
bool wakeline_enabled(void);

/* Begins a span inside the thread's innermost one. */
wakeline_span wakeline_begin(const char *name);
/* The same in a round, and inside `parent` unless that is NULL. */
wakeline_span wakeline_begin_with(const char *name, const wakeline_link *parent, uint64_t round);
wakeline_status wakeline_set(wakeline_span span, const char *key, wakeline_value value);
/* On the thread that began it. Spans can end in any order. */
wakeline_status wakeline_end(wakeline_span span);

/* The link to a span that this thread is in, or to its innermost; all 0 if there is none. */
wakeline_link wakeline_link_to(wakeline_span span);
wakeline_link wakeline_current(void);

/* Begins a span that any thread can enter, give attributes and end. */
wakeline_portable wakeline_portable_start(const char *name, const wakeline_link *parent,
                                          uint64_t round);
wakeline_status wakeline_portable_set(wakeline_portable span, const char *key,
                                      wakeline_value value);
/* Puts this thread in it until wakeline_end, which leaves the span itself open. */
wakeline_span wakeline_portable_enter(wakeline_portable span);
wakeline_link wakeline_portable_link(wakeline_portable span);
wakeline_status wakeline_portable_end(wakeline_portable span);

/* Records a whole span whose times are of another clock, such as a device's. */
wakeline_status wakeline_record_on(const char *name, const wakeline_link *parent, uint64_t round,
                                   const char *clock, uint64_t start_ns, uint64_t end_ns,
                                   const wakeline_attribute *attributes, size_t attribute_count);

/* ---- The logger: one write to standard error for each record, and no lock ---- */

typedef enum wakeline_level {
    WAKELINE_LEVEL_OFF = 0,
    WAKELINE_LEVEL_ERROR = 1,
    WAKELINE_LEVEL_WARN = 2,
    WAKELINE_LEVEL_INFO = 3,
    WAKELINE_LEVEL_TIMING = 4, /* Each span that ends is written as a marker. */
    WAKELINE_LEVEL_DEBUG = 5,
    WAKELINE_LEVEL_TRACE = 6
} wakeline_level;

bool wakeline_log_enabled(wakeline_level level);
/* Overrides the variable WAKELINE_LOG. */
wakeline_status wakeline_log_set_level(wakeline_level level);
/* `file` and `function` may be NULL. */
wakeline_status wakeline_log(wakeline_level level, const char *file, uint32_t line,
                             const char *function, const char *message);

/* As wakeline_log, with printf's formats. A long message is cut only if malloc fails. */
__attribute__((format(printf, 5, 6))) static inline wakeline_status
wakeline_logf(wakeline_level level, const char *file, uint32_t line, const char *function,
              const char *format, ...) {
    char small[512], *large = NULL;
    int length, saved_errno = errno;
    wakeline_status status;
    va_list arguments;
    if (!format)
        return wakeline_log(level, file, line, function, format);
    va_start(arguments, format);
    length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof small && (large = (char *)malloc((size_t)length + 1))) {
        errno = saved_errno; /* For %m. */
        va_start(arguments, format);
        vsnprintf(large, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    status = wakeline_log(level, file, line, function, large ? large : length < 0 ? format : small);
    free(large);
    errno = saved_errno;
    return status;
}

/* The arguments are evaluated only if the level is enabled. */
#define WAKELINE_LOG_AT(level, ...)                                                                \
    (wakeline_log_enabled(level)                                                                   \
         ? (void)wakeline_logf(level, __FILE__, __LINE__, __func__, __VA_ARGS__)                   \
         : (void)0)
#define WAKELINE_ERROR(...) WAKELINE_LOG_AT(WAKELINE_LEVEL_ERROR, __VA_ARGS__)
#define WAKELINE_WARN(...) WAKELINE_LOG_AT(WAKELINE_LEVEL_WARN, __VA_ARGS__)
#define WAKELINE_INFO(...) WAKELINE_LOG_AT(WAKELINE_LEVEL_INFO, __VA_ARGS__)
#define WAKELINE_DEBUG(...) WAKELINE_LOG_AT(WAKELINE_LEVEL_DEBUG, __VA_ARGS__)
#define WAKELINE_TRACE(...) WAKELINE_LOG_AT(WAKELINE_LEVEL_TRACE, __VA_ARGS__)

/* ---- Counters ---- */

typedef struct wakeline_measurement { uint64_t bits; } wakeline_measurement;

/* A span, with this thread's counters read at both ends. */
wakeline_measurement wakeline_counters_begin(const char *name);
wakeline_status wakeline_counters_end(wakeline_measurement measurement);
/* Also measures the ordinary spans that match, as in "solve*,load". */
wakeline_status wakeline_counters_choose_spans(const char *patterns);
/* As in "cycles,instructions,r01c2"; "" for the default. */
wakeline_status wakeline_counters_choose_events(const char *names);

/* ---- Tasks ---- */

/* Like a link, it is plain bytes that mean the same in every process of the run. */
typedef struct wakeline_task { uint64_t bits; } wakeline_task;
typedef struct wakeline_task_run { uint64_t bits; } wakeline_task_run;

typedef enum wakeline_mode {
    WAKELINE_READS = 1,
    WAKELINE_WRITES = 2,
    WAKELINE_UPDATES = 3
} wakeline_mode;

/* `count` runs of `length` bytes, each `stride` bytes after the one before. The address is never
 * followed, so it may be a device's. */
typedef struct wakeline_access {
    uint64_t address;
    uint64_t length;
    int64_t stride;
    uint64_t count;
    uint32_t mode;
} wakeline_access;

static inline wakeline_access wakeline_strided(wakeline_mode mode, const void *first, size_t length,
                                               int64_t stride, size_t count) {
    wakeline_access access = {(uintptr_t)first, length, stride, count, (uint32_t)mode};
    return access;
}

static inline wakeline_access wakeline_bytes(wakeline_mode mode, const void *first, size_t length) {
    return wakeline_strided(mode, first, length, 0, 1);
}

/* Declares the process's next task: what it touches, and which tasks it waits for besides. An
 * array may be NULL if its count is 0. After a failure *task stands for nothing. */
wakeline_status wakeline_task_submit(const char *name, const wakeline_access *accesses,
                                     size_t access_count, const wakeline_task *after,
                                     size_t after_count, wakeline_task *task);
/* Its number in `wakeline inspect tasks`; 0 if nothing was recording. */
uint64_t wakeline_task_number(wakeline_task task);
/* Times it, on any one thread of any process. */
wakeline_task_run wakeline_task_begin(wakeline_task task);
wakeline_status wakeline_task_end(wakeline_task_run run);

/* ---- Tensors ---- */

typedef enum wakeline_type {
    WAKELINE_BOOL = 1,
    WAKELINE_I8, WAKELINE_I16, WAKELINE_I32, WAKELINE_I64,
    WAKELINE_U8, WAKELINE_U16, WAKELINE_U32, WAKELINE_U64,
    WAKELINE_F16, WAKELINE_BF16, WAKELINE_F32, WAKELINE_F64,
    WAKELINE_C64, WAKELINE_C128
} wakeline_type;

typedef struct wakeline_tensor {
    const void *first; /* Element [0, 0, ...]. */
    wakeline_type type;
    size_t dimensions;
    const uint64_t *shape;
    const int64_t *strides; /* In bytes, of either sign; NULL for row-major. */
} wakeline_tensor;

enum {
    WAKELINE_BEFORE_TASK = 1,
    WAKELINE_AFTER_TASK = 2,
    WAKELINE_STATISTICS_ONLY = 4
};

/* Records the array as it is now. `task` may be NULL unless a flag speaks of it. */
wakeline_status wakeline_tensor_dump(const char *name, const wakeline_tensor *tensor,
                                     const wakeline_task *task, unsigned flags);
/* Past this many bytes of elements in the process and its forks, only statistics are kept. */
void wakeline_tensor_set_budget(uint64_t bytes);

/* ---- Scopes and gauges ---- */

typedef struct wakeline_scope { uint64_t bits; } wakeline_scope;
typedef struct wakeline_gauge { uint64_t bits; } wakeline_gauge;

#define WAKELINE_NO_CAPACITY UINT64_MAX

wakeline_scope wakeline_scope_begin(const char *name);
/* Also ends the scopes inside it. */
wakeline_status wakeline_scope_end(wakeline_scope scope);

/* One value for the process and its forks, or one for each thread. The same name gives the same
 * gauge. After a failure *gauge stands for nothing. */
wakeline_status wakeline_gauge_shared(const char *name, uint64_t capacity, wakeline_gauge *gauge);
wakeline_status wakeline_gauge_per_thread(const char *name, uint64_t capacity,
                                          wakeline_gauge *gauge);
void wakeline_gauge_set(wakeline_gauge gauge, uint64_t value);
void wakeline_gauge_add(wakeline_gauge gauge, uint64_t amount);
void wakeline_gauge_sub(wakeline_gauge gauge, uint64_t amount);

#ifdef __cplusplus
}
#endif

#endif
