#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0)
static void finish(Error *error, Status status, const char *format, va_list values)
{
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, values);
    error->status = status;
}

bool fail(Error *error, const char *format, ...)
{
    if (failed(error))
        return false;
    va_list values;
    va_start(values, format);
    error->message[0] = '\0';
    finish(error, STATUS_BAD_INPUT, format, values);
    va_end(values);
    return false;
}

static void begin_at(Error *error, const char *file, long line)
{
    if (line > 0)
        snprintf(error->message, sizeof error->message, "%.500s:%ld: ", file, line);
    else
        snprintf(error->message, sizeof error->message, "%.500s: ", file);
}

bool fail_at(Error *error, const char *file, long line, const char *format, ...)
{
    if (failed(error))
        return false;
    begin_at(error, file, line);
    va_list values;
    va_start(values, format);
    finish(error, STATUS_BAD_INPUT, format, values);
    va_end(values);
    return false;
}

bool fail_limit(Error *error, const char *file, long line, const char *format, ...)
{
    if (failed(error))
        return false;
    begin_at(error, file, line);
    error->is_past_limit = true;
    va_list values;
    va_start(values, format);
    finish(error, STATUS_BAD_INPUT, format, values);
    va_end(values);
    return false;
}

bool fail_with(Error *error, Status status, const char *format, ...)
{
    if (failed(error))
        return false;
    va_list values;
    va_start(values, format);
    error->message[0] = '\0';
    finish(error, status, format, values);
    va_end(values);
    return false;
}
