/* Standard input copied to a temporary file, for commands that read their input more than once. */
#ifndef LOGSCOPE_CLI_KEPT_INPUT_H
#define LOGSCOPE_CLI_KEPT_INPUT_H

#include "cli/command.h"

typedef struct {
    bool is_kept; /* false when no operand is "-" */
    int original;
    uint64_t bytes, most_bytes;
    bool has_ended;
} KeptInput;

/* From then on, "-" reads the copy, each time from its beginning. */
bool kept_input_open(KeptInput *input, Invocation *invocation);
/* Copies what arrives within the time, or all of it for INFINITY. Gives the bytes added. */
size_t kept_input_fill(KeptInput *input, double wait_s, Error *error);
void kept_input_close(KeptInput *input);

#endif
