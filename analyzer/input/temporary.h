/* Temporary files, in TMPDIR or else /tmp. */
#ifndef LOGSCOPE_INPUT_TEMPORARY_H
#define LOGSCOPE_INPUT_TEMPORARY_H

#include "input/source.h"

/* A descriptor, or -1. With `path`, the caller unlinks and frees that; without, it has no name. */
int temporary_open(char **path);
bool temporary_append(int descriptor, Bytes bytes);
/* Says, after one of those has failed, that `name` could not be kept. Gives false. */
bool temporary_fail(Error *error, const char *name);

#endif
