/* The layers of a Source: each pulls bytes from the one below and gives them on, transformed. */
#ifndef LOGSCOPE_INPUT_STREAM_H
#define LOGSCOPE_INPUT_STREAM_H

#include "base/buffer.h"
#include "input/source.h"

/* What all the layers of one source share. */
typedef struct {
    const char *name;
    Error *error;
    bool is_cut_off;
} StreamStatus;

typedef struct Stream Stream;

/* The first member of each layer's own struct. */
struct Stream {
    /* At least one byte, or 0 at the end and on failure. */
    size_t (*fill)(Stream *stream, char *into, size_t capacity);
    void (*release)(Stream *stream); /* may be NULL */
    Stream *below;
    StreamStatus *status;
    Buffer ahead; /* peeked at, and from `ahead_used` on not yet read */
    size_t ahead_used;
    bool has_ended;
};

/* What comes next, NUL-terminated: at least `wanted` bytes, unless the stream ends sooner. */
Bytes stream_peek(Stream *stream, size_t wanted);
/* Consumes bytes that were peeked at. */
void stream_skip(Stream *stream, size_t count);
size_t stream_read(Stream *stream, char *into, size_t capacity);
/* Frees the layers below too. */
void stream_close(Stream *stream);

/* Each looks at the first bytes, and gives a new layer on top or `below` itself. */
Stream *stream_decompressed(Stream *below);
Stream *stream_as_utf8(Stream *below);
Stream *stream_with_line_feeds(Stream *below);

/* A layer that passes `below` on, and lets up to `most_bytes` of it be looked at first. */
Stream *stream_kept(Stream *below, uint64_t most_bytes);
/* Reads what no one has looked at yet, and keeps it for that layer's own reader. */
size_t stream_keep_next(Stream *kept, char *into, size_t capacity);

#endif
