/* Errors travel up to the command, which prints them. The first one sticks. */
#ifndef LOGSCOPE_BASE_ERROR_H
#define LOGSCOPE_BASE_ERROR_H

#include <stdbool.h>

#include "base/memory.h"

typedef enum {
    STATUS_ANSWERED = 0,
    STATUS_GATE_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_NEEDS_GPU = 3,
} Status;

typedef struct {
    Status status; /* STATUS_ANSWERED while nothing has failed */
    char message[1024];
    bool is_past_limit; /* so waiting for more of the file will not help */
} Error;

/* All return false, so that `return fail(...)` reads well. */
bool fail(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prefixes "FILE:LINE: ", or "FILE: " when the line is 0. */
bool fail_at(Error *error, const char *file, long line, const char *format, ...) PRINTF_LIKE(4, 5);
bool fail_limit(Error *error, const char *file, long line, const char *format, ...)
    PRINTF_LIKE(4, 5);
bool fail_with(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3, 4);

static inline bool failed(const Error *error)
{
    return error->status != STATUS_ANSWERED;
}

#endif
