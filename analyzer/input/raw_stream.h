/* The lowest layer of a Source: a descriptor, memory, or the rest of another source's pipe. */
#ifndef LOGSCOPE_INPUT_RAW_STREAM_H
#define LOGSCOPE_INPUT_RAW_STREAM_H

#include <sys/types.h>

#include "input/stream.h"

typedef struct {
    Stream stream;
    int descriptor; /* or -1 */
    Bytes memory;
    Stream *pipe;
    bool is_file;
    off_t start, size; /* of a file; standard input need not be at the file's beginning */
    uint64_t taken;
    _Atomic uint64_t *total;
} RawStream;

/* Takes the descriptor over. A file's own position is never moved. */
RawStream raw_descriptor(int descriptor);
RawStream raw_memory(Bytes bytes);
/* `kept` is a stream_kept() layer, which stays its owner's. */
RawStream raw_rest_of_pipe(Stream *kept);
/* The same file or memory from its beginning. Another thread may be reading the first. */
RawStream raw_again(const RawStream *raw);

#endif
