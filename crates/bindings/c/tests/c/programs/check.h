#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <wakeline.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, wakeline_last_error());    \
            _Exit(1);                                                                              \
        }                                                                                          \
    } while (0)

/* Also checks that the call leaves errno alone. */
#define GIVES(status, call)                                                                        \
    do {                                                                                           \
        errno = EDOM;                                                                              \
        CHECK((call) == WAKELINE_##status);                                                        \
        CHECK(errno == EDOM);                                                                      \
    } while (0)
#define OK(call) GIVES(OK, call)
