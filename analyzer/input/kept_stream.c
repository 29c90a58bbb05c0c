/* Lets the rest of a pipe be read twice, by way of a temporary file. */
#include <fcntl.h>
#include <unistd.h>

#include "input/stream.h"
#include "input/temporary.h"

enum { CACHED_BYTES = 64 << 20 };

typedef struct {
    Stream stream;
    int descriptor;
    uint64_t most_bytes, kept, given;
} KeptStream;

static size_t fill(Stream *stream, char *into, size_t capacity)
{
    KeptStream *self = (KeptStream *)stream;
    if (self->given == self->kept)
        return stream_read(stream->below, into, capacity);
    ssize_t count = pread(self->descriptor, into, capacity, (off_t)self->given);
    if (count <= 0)
        return temporary_fail(stream->status->error, stream->status->name);
    self->given += (uint64_t)count;
    return (size_t)count;
}

static void release(Stream *stream)
{
    const KeptStream *self = (KeptStream *)stream;
    if (self->descriptor >= 0)
        close(self->descriptor);
}

Stream *stream_kept(Stream *below, uint64_t most_bytes)
{
    KeptStream *self = xcalloc(1, sizeof *self);
    *self = (KeptStream){{fill, release, below, below->status}, -1, most_bytes};
    return &self->stream;
}

size_t stream_keep_next(Stream *kept, char *into, size_t capacity)
{
    KeptStream *self = (KeptStream *)kept;
    const StreamStatus *status = kept->status;
    size_t count = stream_read(kept->below, into, capacity);
    if (!count)
        return 0;
    if (self->kept + count > self->most_bytes)
        return limits_refuse_pipe(self->most_bytes, status->error, status->name);
    if (self->descriptor < 0)
        self->descriptor = temporary_open(NULL);
    if (self->descriptor < 0 || !temporary_append(self->descriptor, (Bytes){into, count}))
        return temporary_fail(status->error, status->name);
    /* The page cache counts against a job's memory, so what has reached the disk leaves it. */
    if ((self->kept + count) / CACHED_BYTES > self->kept / CACHED_BYTES)
        posix_fadvise(self->descriptor, 0, 0, POSIX_FADV_DONTNEED);
    self->kept += count;
    return count;
}
