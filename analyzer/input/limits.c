#include "input/limits.h"

#include <math.h>

#include "base/units.h"

static size_t scaled(double limit, double factor)
{
    const double most = (double)(SIZE_MAX / 16);
    double value = limit * factor;
    return value >= most ? SIZE_MAX / 16 : value >= 1 ? (size_t)value : 1;
}

static uint64_t scaled_bytes(double limit, double factor)
{
    return limit * factor < 1e18 ? (uint64_t)(limit * factor) : UINT64_MAX;
}

Limits limits_scaled(double factor)
{
    return (Limits){
        .line_bytes = scaled(64e6, factor),
        .nesting = scaled(256, fmax(factor, 1.0 / 16)), /* any less would refuse all JSON */
        .file_bytes = scaled_bytes(64e9, factor),
        .expansion = scaled(250, factor),
        .launches = scaled(10e3, factor),
        .gpu_pairs = scaled(2e6, factor),
        .unknown_lines = scaled(2e6, factor),
        .json_values = scaled(8e6, factor),
        .records = scaled(50e6, factor),
        .uncounted_records = scaled(1e6, factor),
        .kept_pipe_bytes = scaled_bytes(2.5e9, factor),
    };
}

bool limits_refuse_line(const Limits *limits, Error *error, const char *file, long line)
{
    return fail_limit(
        error, file, line,
        "%s line is longer than %s, which is the limit; if this really is a log, raise "
        "it with --limits",
        line ? "the" : "a", show((double)limits->line_bytes, UNIT_BYTES).text);
}

bool limits_refuse_pipe(uint64_t most_bytes, Error *error, const char *file)
{
    return fail_limit(error, file, 0,
                      "more than %s would have to wait on disk, which is the limit for a pipe; "
                      "save it as a file and name that, or raise it with --limits",
                      show((double)most_bytes, UNIT_BYTES).text);
}
