#include "input/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *folder(void)
{
    const char *named = getenv("TMPDIR");
    return named && *named ? named : "/tmp";
}

int temporary_open(char **path)
{
    /* Past a file size limit, a write should fail like any other instead of killing us. */
    signal(SIGXFSZ, SIG_IGN);
    char *name = xformat("%s/logscope-XXXXXX", folder());
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0 && path) {
        *path = name;
        return descriptor;
    }
    if (descriptor >= 0)
        unlink(name);
    free(name);
    return descriptor;
}

bool temporary_append(int descriptor, Bytes bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = write(descriptor, bytes.data + done, bytes.length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool temporary_fail(Error *error, const char *name)
{
    return fail_at(error, name, 0, "cannot be kept in %s: %s; set TMPDIR to a folder with room",
                   folder(), strerror(errno));
}
