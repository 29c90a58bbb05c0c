#include "formats/traces/assembly.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/kernel_name.h"

#define LONGEST_RECORD_NS (INT64_C(7) * 24 * 3600 * 1000 * 1000 * 1000)

bool is_sound_interval(int64_t start_ns, int64_t end_ns)
{
    return start_ns >= 0 && end_ns > 0 && start_ns <= end_ns && end_ns <= TRACE_TIME_LIMIT_NS &&
           end_ns - start_ns <= LONGEST_RECORD_NS;
}

int64_t sound_bytes(double bytes)
{
    return bytes >= 0 && bytes < 1e13 ? (int64_t)(bytes + 0.5) : -1; /* NOLINT: never negative */
}

static void count_untimed(Trace *trace, const Op *op)
{
    trace->untimed.kernels += op->kind == OP_KERNEL;
    trace->untimed.nccl_kernels +=
        op->kind == OP_KERNEL && kernel_is_nccl(string_text(&trace->strings, op->name));
    trace->untimed.memsets += op->kind == OP_MEMSET;
    trace->untimed.copies += op->kind == OP_COPY;
    if (op->kind == OP_COPY && op->bytes > 0)
        trace->untimed.copy_bytes += (double)op->bytes;
}

Op *add_recorded_op(Reading *reading, Trace *trace, const Op *op)
{
    if (!reading_count_record(reading))
        return NULL;
    if (!is_sound_interval(op->start_ns, op->end_ns)) {
        count_untimed(trace, op);
        return NULL;
    }
    Op *added = ARRAY_APPEND(&trace->ops);
    *added = *op;
    return added;
}

Call *add_recorded_call(Reading *reading, Trace *trace, const Call *call)
{
    if (call->kind == CALL_OTHER || !is_sound_interval(call->start_ns, call->end_ns) ||
        !reading_count_record(reading))
        return NULL;
    Call *added = trace_add_call(trace, call->kind, call->thread, call->start_ns, call->end_ns);
    added->name = call->name;
    added->correlation = call->correlation;
    return added;
}

void add_recorded_span(Reading *reading, Trace *trace, const Span *span)
{
    if (is_sound_interval(span->start_ns, span->end_ns) && reading_count_record(reading))
        *ARRAY_APPEND(&trace->spans) = *span;
}

uint16_t device_numbered(Trace *trace, int64_t id)
{
    return trace_device(trace, id >= 0 && id <= INT32_MAX ? (int)id : 0);
}

void name_used_device(Trace *trace, int64_t id, const char *name)
{
    for (size_t i = 0; name && *name && i < trace->devices.count; i++)
        if (trace->devices.items[i].id == id)
            trace->devices.items[i].name = string_intern_text(&trace->strings, name);
}

uint32_t add_peer_copy(Trace *trace, uint16_t source_device, uint16_t target_device)
{
    *ARRAY_APPEND(&trace->peer_copies) = (PeerCopy){source_device, target_device};
    return (uint32_t)trace->peer_copies.count - 1;
}

/* A slot holds a call's index plus one. */
static uint32_t *slot_of(const CallIndex *index, uint32_t correlation)
{
    size_t mask = ((size_t)1 << index->bits) - 1;
    size_t slot = (size_t)(correlation * UINT64_C(0x9e3779b97f4a7c15) >> (64 - index->bits));
    while (index->slots[slot] &&
           index->trace->calls.items[index->slots[slot] - 1].correlation != correlation)
        slot = (slot + 1) & mask;
    return &index->slots[slot];
}

uint32_t find_call(const CallIndex *index, int64_t correlation)
{
    return correlation > 0 && correlation != NO_INDEX ? *slot_of(index, (uint32_t)correlation) - 1
                                                      : NO_INDEX;
}

CallIndex link_launches(Trace *trace)
{
    CallIndex index = {trace, NULL, 4};
    while (((size_t)1 << index.bits) < trace->calls.count + trace->calls.count / 2)
        index.bits++;
    index.slots = xcalloc((size_t)1 << index.bits, sizeof *index.slots);
    for (size_t i = 0; i < trace->calls.count; i++) {
        uint32_t *slot = slot_of(&index, trace->calls.items[i].correlation);
        if (!*slot)
            *slot = (uint32_t)i + 1;
    }
    for (size_t i = 0; i < trace->ops.count; i++)
        trace->ops.items[i].launch = find_call(&index, trace->ops.items[i].launch);
    return index;
}

size_t count_up_to(const void *key, const void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *))
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * size, key) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

typedef struct {
    bool is_known, communicates, is_nccl;
    uint8_t collective; /* CollectiveKind */
} KernelClass;

static KernelClass class_of(const char *name)
{
    KernelClass found = {true, kernel_communicates(name), kernel_is_nccl(name)};
    if (found.communicates) {
        char *readable = kernel_readable_name(name);
        found.collective = (uint8_t)collective_kind_named(readable);
        free(readable);
    }
    return found;
}

void classify_kernels(Trace *trace)
{
    KernelClass *classes = xcalloc(string_id_limit(&trace->strings), sizeof *classes);
    for (size_t i = 0; i < trace->ops.count; i++) {
        Op *op = &trace->ops.items[i];
        if (op->kind != OP_KERNEL)
            continue;
        KernelClass *class = &classes[op->name];
        if (!class->is_known)
            *class = class_of(string_text(&trace->strings, op->name));
        if (!class->communicates) {
            op->detail = NO_INDEX;
            continue;
        }
        op->kind = OP_COMMUNICATION;
        op->is_nccl = class->is_nccl;
        if (op->detail == NO_INDEX) {
            op->detail = (uint32_t)trace->collectives.count;
            *ARRAY_APPEND(&trace->collectives) = (Collective){.bytes = -1, .sequence = -1};
        }
        if (!trace->collectives.items[op->detail].kind)
            trace->collectives.items[op->detail].kind = class->collective;
    }
    free(classes);
}

bool are_waits_linked(const Trace *trace)
{
    size_t waits = 0, placed_waits = 0, placed_records = 0;
    for (size_t i = 0; i < trace->calls.count; i++) {
        const Call *call = &trace->calls.items[i];
        waits += call->kind == CALL_STREAM_WAIT;
        placed_waits += call->kind == CALL_STREAM_WAIT && call->stream != NO_STREAM;
        placed_records += call->kind == CALL_EVENT_RECORD && call->stream != NO_STREAM;
    }
    return !waits || (placed_records && placed_waits * 2 >= waits);
}

/* A context's null stream is made first, so it has the lowest number. */
static void guess_default_streams(Trace *trace)
{
    Stream **chosen = xcalloc(trace->devices.count + 1, sizeof *chosen);
    for (size_t i = 0; i < trace->streams.count; i++) {
        Stream *stream = &trace->streams.items[i], **best = &chosen[stream->device];
        if (!*best || (!(*best)->is_default && (stream->is_default || stream->id < (*best)->id)))
            *best = stream;
    }
    for (size_t i = 0; i < trace->devices.count; i++)
        if (chosen[i])
            chosen[i]->is_default = true;
    free(chosen);
}

void deliver_trace(Reading *reading, Trace *trace)
{
    if (!trace->knows_default_streams)
        guess_default_streams(trace);
    int64_t untimed = trace->untimed.kernels + trace->untimed.copies + trace->untimed.memsets;
    if (untimed)
        reading_warn(reading, 0,
                     "%" PRId64 " GPU operation%s without valid timestamps: counted, but left out "
                     "of all times",
                     untimed, plural((double)untimed));
    if (trace->is_overfull)
        fail_at(reading->error, reading->file, 0,
                "names more than %d GPUs, %d streams or %d threads in one process, so it is "
                "probably damaged",
                TRACE_DEVICE_LIMIT, TRACE_STREAM_LIMIT, TRACE_THREAD_LIMIT);
    if (trace->epoch_ns < 0 || trace->epoch_ns > TRACE_TIME_LIMIT_NS)
        trace->epoch_ns = 0;
    reading_add_trace(reading, trace);
}
