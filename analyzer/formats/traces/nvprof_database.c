/* What `nvprof -o` writes. One file is one process. */
#include "base/units.h"
#include "formats/traces/activity_tables.h"
#include "formats/traces/callback_ids.h"

enum { MARKER_START = 2, MARKER_END = 4, MILLISECOND_NS = 1000000, SECOND_NS = 1000000000 };

typedef struct {
    int64_t start_ns, name, thread;
} OpenRange;

typedef struct {
    Profile profile;
    CallbackNames call_names;
    NumberMap range_indexes;
    ARRAY(OpenRange) ranges;
} Nvprof;

static void add_call(void *context, Database *row)
{
    enum { CALLBACK, START, END, CORRELATION, PROCESS, THREAD };
    Nvprof *nvprof = context;
    int64_t id = database_integer(row, CALLBACK);
    if (id < 0 || id >= (int64_t)COUNT_OF(nvprof->call_names.by_id) ||
        !nvprof->call_names.by_id[id])
        return;
    Process *process = profile_process(&nvprof->profile, -1);
    process->trace->pid = database_integer(row, PROCESS);
    add_named_call(&nvprof->profile, process, nvprof->call_names.by_id[id],
                   (uint32_t)database_integer(row, THREAD),
                   (Call){database_integer(row, START), database_integer(row, END),
                          (uint32_t)database_integer(row, CORRELATION)});
}

static void read_calls(Nvprof *nvprof, const char *table, bool of_driver)
{
    nvprof->call_names = callback_names(of_driver);
    database_scan(nvprof->profile.database, table,
                  "cbid start end correlationId processId threadId", add_call, nvprof);
}

/* The object is a process id and a thread id, four bytes each, lowest first. */
static int64_t thread_of_object(Bytes object)
{
    int64_t thread = 0;
    for (size_t i = 8; object.length >= 8 && i-- > 4;)
        thread = thread << 8 | (unsigned char)object.data[i];
    return thread;
}

/* A range is two rows with one id, and only the first is named. */
static void add_marker(void *context, Database *row)
{
    enum { FLAGS, TIME, ID, NAME, OBJECT };
    Nvprof *nvprof = context;
    Profile *profile = &nvprof->profile;
    int64_t flags = database_integer(row, FLAGS), time_ns = database_integer(row, TIME);
    if (flags < 0 || !reading_count_record(profile->reading))
        return;
    int64_t *index = number_map_at(&nvprof->range_indexes, database_integer(row, ID));
    if (flags & MARKER_START) {
        *index = (int64_t)nvprof->ranges.count;
        *ARRAY_APPEND(&nvprof->ranges) = (OpenRange){time_ns, database_integer(row, NAME),
                                                     thread_of_object(database_bytes(row, OBJECT))};
    } else if (flags & MARKER_END && *index >= 0) {
        const OpenRange *range = &nvprof->ranges.items[*index];
        add_range(profile, profile_find_process(profile, -1), profile_string(profile, range->name),
                  range->thread, (Span){range->start_ns, time_ns});
    }
}

static void add_context(void *context, Database *row)
{
    Profile *profile = context;
    Process *process = profile_find_process(profile, -1);
    *number_map_at(&profile->context_devices, database_integer(row, 0)) = database_integer(row, 1);
    if (process && database_integer(row, 2) > 0)
        mark_default_stream(process->trace, database_integer(row, 2));
}

/* How far the GPU's clock is ahead of the host's, taking the promptest kernel to start at once. */
static int64_t clock_error_ns(const Trace *trace)
{
    int64_t after_start = INT64_MAX, after_end = INT64_MAX;
    for (size_t i = 0; i < trace->ops.count; i++) {
        const Op *op = &trace->ops.items[i];
        if (op->kind != OP_KERNEL || op->launch == NO_INDEX)
            continue;
        const Call *launch = &trace->calls.items[op->launch];
        if (op->start_ns - launch->start_ns < after_start)
            after_start = op->start_ns - launch->start_ns;
        if (op->start_ns - launch->end_ns < after_end)
            after_end = op->start_ns - launch->end_ns;
    }
    return after_start < 0 || (after_end != INT64_MAX && after_end > SECOND_NS) ? after_start : 0;
}

static void correct_clock(Reading *reading, Trace *trace)
{
    int64_t error_ns = clock_error_ns(trace);
    for (size_t i = 0; i < trace->ops.count; i++)
        if (!is_sound_interval(trace->ops.items[i].start_ns - error_ns,
                               trace->ops.items[i].end_ns - error_ns))
            return;
    for (size_t i = 0; i < trace->ops.count; i++) {
        trace->ops.items[i].start_ns -= error_ns;
        trace->ops.items[i].end_ns -= error_ns;
    }
    if (llabs(error_ns) > MILLISECOND_NS)
        reading_warn(reading, 0, "the GPU's clock was %s %s the host's, and was corrected",
                     show(seconds_of(llabs(error_ns)), UNIT_SECONDS).text,
                     error_ns > 0 ? "ahead of" : "behind");
}

void read_nvprof_database(Reading *reading, Database *database)
{
    Nvprof nvprof = {.profile = {reading, database, "nvprof-sqlite", .pinned_memory_kind = 2}};
    Profile *profile = &nvprof.profile;
    read_strings(profile, "StringTable");
    read_gpu_work(profile);
    read_calls(&nvprof, ACTIVITY_TABLE("RUNTIME"), false);
    read_calls(&nvprof, ACTIVITY_TABLE("DRIVER"), true);
    database_scan(database, ACTIVITY_TABLE("CONTEXT"), "contextId deviceId nullStreamId",
                  add_context, profile);
    link_activity(profile);
    database_scan(database, ACTIVITY_TABLE("MARKER"), "flags timestamp id name objectId",
                  add_marker, &nvprof);
    database_scan(database, ACTIVITY_TABLE("DEVICE"), "id name", name_device, profile);
    Process *process = profile_find_process(profile, -1);
    if (process) {
        correct_clock(reading, process->trace);
        process->trace->is_serialised =
            database_scan(database, ACTIVITY_TABLE("METRIC"), "id", NULL, NULL) ||
            database_scan(database, ACTIVITY_TABLE("EVENT"), "id", NULL, NULL);
    }
    number_map_free(&nvprof.range_indexes);
    free(nvprof.ranges.items);
    profile_finish(profile);
}
