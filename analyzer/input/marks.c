#include "input/marks.h"

#include <stdlib.h>
#include <string.h>

/* A scan keeps the end of each block before the next, for a mark that lies across the two. */
enum { BLOCK_BYTES = 128 * 1024, CARRIED_BYTES = 3 };
enum { LONG_LINE_BYTES = 512 };

typedef signed char Lanes __attribute__((vector_size(16)));

typedef struct {
    Source *preview;
    char *memory;
    Bytes block;
} Scan;

static Scan scan_open(Source *preview)
{
    char *memory = xcalloc(CARRIED_BYTES + BLOCK_BYTES + sizeof(Lanes), 1);
    return (Scan){preview, memory, {memory + CARRIED_BYTES, 0}};
}

static bool scan_next(Scan *scan)
{
    char *data = scan->memory + CARRIED_BYTES;
    memmove(scan->memory, scan->memory + scan->block.length, CARRIED_BYTES);
    scan->block.length = source_read(scan->preview, data, BLOCK_BYTES);
    memset(data + scan->block.length, 0, sizeof(Lanes));
    return scan->block.length > 0;
}

static Lanes lanes_equal(const char *bytes, char wanted)
{
    Lanes lanes;
    memcpy(&lanes, bytes, sizeof lanes);
    return lanes == (signed char)wanted;
}

/* How many copies of the mark end in the scan's block. */
static size_t count_mark(const Scan *scan, const char *mark)
{
    size_t last = strlen(mark) - 1, second = last > 0, third = last - second, count = 0;
    const char *next = scan->block.data - last, *end = next + scan->block.length;
    while (next < end) {
        Lanes sums = {0};
        for (int round = 0; round < INT8_MAX && next < end; round++, next += sizeof sums) {
            Lanes matches = lanes_equal(next, mark[0]);
            if (last)
                matches &= lanes_equal(next + second, mark[second]) &
                           lanes_equal(next + third, mark[third]) &
                           lanes_equal(next + last, mark[last]);
            sums -= matches;
        }
        for (size_t lane = 0; lane < sizeof sums; lane++)
            count += (size_t)sums[lane];
    }
    return count;
}

size_t count_marks(Source *preview, const char *const *marks, size_t most)
{
    Scan scan = scan_open(preview);
    size_t count = 0;
    while (count <= most && scan_next(&scan))
        for (size_t i = 0; marks[i]; i++)
            count += count_mark(&scan, marks[i]);
    free(scan.memory);
    return count;
}

size_t count_lines(Source *preview, size_t most)
{
    const Limits *limits = source_limits(preview);
    Scan scan = scan_open(preview);
    size_t feeds = 0, returns = 0, draws = 0, unbroken_bytes = 0;
    while (feeds + returns + draws <= most && unbroken_bytes <= limits->line_bytes &&
           scan_next(&scan)) {
        size_t before = feeds + returns;
        feeds += count_mark(&scan, "\n");
        if (memchr(scan.block.data - 1, '\r', scan.block.length + 1))
            returns += count_mark(&scan, "\r") - count_mark(&scan, "\r\n");
        /* Draws of a progress bar that lost their carriage returns still are records. */
        if (feeds + returns - before < scan.block.length / LONG_LINE_BYTES)
            draws += count_mark(&scan, "%|");
        unbroken_bytes = feeds + returns > before ? 0 : unbroken_bytes + scan.block.length;
    }
    free(scan.memory);
    if (unbroken_bytes > limits->line_bytes)
        limits_refuse_line(limits, source_error(preview), source_name(preview),
                           source_is_rest_of_pipe(preview) ? 0 : (long)feeds + 1);
    return feeds + returns + draws;
}
