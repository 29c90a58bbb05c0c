#include "cli/kept_input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "input/temporary.h"

static const char name[] = "standard input";

bool kept_input_open(KeptInput *input, Invocation *invocation)
{
    *input = (KeptInput){0};
    bool is_used = false;
    for (size_t i = 0; i < invocation->operands.count; i++)
        is_used |= equals(invocation->operands.items[i], "-");
    struct stat about;
    input->has_ended = is_used && !fstat(STDIN_FILENO, &about) && S_ISREG(about.st_mode);
    if (!is_used || input->has_ended)
        return true;
    *input =
        (KeptInput){true, dup(STDIN_FILENO), .most_bytes = invocation->read.limits.kept_pipe_bytes};
    int copy = temporary_open(NULL);
    if (input->original < 0 || copy < 0 || fcntl(copy, F_SETFL, O_APPEND) ||
        dup2(copy, STDIN_FILENO) < 0)
        temporary_fail(&invocation->error, name);
    if (copy >= 0)
        close(copy);
    *ARRAY_APPEND(&invocation->inputs) =
        arena_format(&invocation->arena, "/dev/fd/%d", input->original);
    return !failed(&invocation->error);
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static size_t copy_block(KeptInput *input, Error *error)
{
    char block[65536];
    ssize_t count = read(input->original, block, sizeof block);
    size_t length = count > 0 ? (size_t)count : 0;
    input->bytes += length;
    if (input->bytes > input->most_bytes)
        limits_refuse_pipe(input->most_bytes, error, name);
    else if (count < 0 || !temporary_append(STDIN_FILENO, (Bytes){block, length}))
        temporary_fail(error, name);
    input->has_ended = !length || failed(error);
    return length;
}

size_t kept_input_fill(KeptInput *input, double wait_s, Error *error)
{
    size_t added = 0;
    double deadline_s = now_s() + wait_s;
    while (!input->has_ended && now_s() < deadline_s && (input->is_kept || isfinite(wait_s))) {
        struct pollfd source = {.fd = input->is_kept ? input->original : -1, .events = POLLIN};
        if (poll(&source, 1, (int)fmin(1000, fmax(0, deadline_s - now_s()) * 1000 + 1)) > 0)
            added += copy_block(input, error);
    }
    if (input->is_kept)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    return added;
}

void kept_input_close(KeptInput *input)
{
    if (input->is_kept && input->original >= 0)
        close(input->original);
}
