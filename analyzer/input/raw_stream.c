#include "input/raw_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20 };

static size_t read_memory(Stream *stream, char *into, size_t capacity)
{
    RawStream *raw = (RawStream *)stream;
    size_t rest = raw->memory.length - raw->taken, count = rest < capacity ? rest : capacity;
    if (count)
        memcpy(into, raw->memory.data + raw->taken, count);
    raw->taken += count;
    return count;
}

static size_t read_others_pipe(Stream *stream, char *into, size_t capacity)
{
    RawStream *raw = (RawStream *)stream;
    size_t count = stream_keep_next(raw->pipe, into, capacity);
    raw->taken += count;
    return count;
}

static size_t read_descriptor(Stream *stream, char *into, size_t capacity)
{
    RawStream *raw = (RawStream *)stream;
    ssize_t count = 0;
    do
        count = raw->is_file
                    ? pread(raw->descriptor, into, capacity, raw->start + (off_t)raw->taken)
                    : read(raw->descriptor, into, capacity);
    while (count < 0 && errno == EINTR);
    if (count < 0) {
        fail_at(stream->status->error, stream->status->name, 0, "cannot be read: %s",
                strerror(errno));
        return 0;
    }
    raw->taken += (uint64_t)count;
    if (raw->total)
        *raw->total += (uint64_t)count;
    return (size_t)count;
}

static void close_descriptor(Stream *stream)
{
    int descriptor = ((RawStream *)stream)->descriptor;
    if (descriptor >= 0)
        close(descriptor);
}

RawStream raw_descriptor(int descriptor)
{
    RawStream raw = {{read_descriptor, close_descriptor}, descriptor};
    struct stat about;
    raw.is_file = !fstat(descriptor, &about) && S_ISREG(about.st_mode);
    if (raw.is_file) {
        raw.start = lseek(descriptor, 0, SEEK_CUR);
        raw.size = about.st_size - raw.start;
    } else {
        /* A wider pipe wakes its two ends less often. It is no loss if this is refused. */
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    }
    return raw;
}

RawStream raw_memory(Bytes bytes)
{
    return (RawStream){{read_memory}, -1, bytes};
}

RawStream raw_rest_of_pipe(Stream *kept)
{
    return (RawStream){{read_others_pipe}, -1, .pipe = kept};
}

RawStream raw_again(const RawStream *raw)
{
    if (!raw->is_file)
        return raw_memory(raw->memory);
    RawStream again = {{read_descriptor, close_descriptor}, .is_file = true, raw->start, raw->size};
    again.descriptor = fcntl(raw->descriptor, F_DUPFD_CLOEXEC, 0);
    return again;
}
