/* Counts short marks, such as the ends of lines, as fast as bytes can be read. */
#ifndef LOGSCOPE_INPUT_MARKS_H
#define LOGSCOPE_INPUT_MARKS_H

#include "input/source.h"

/* Both stop once they are past `most`. Each mark has one to four bytes, and NULL ends them. */
size_t count_marks(Source *preview, const char *const *marks, size_t most);
/* Refuses a line that is too long, so that the records ahead of it are never held. */
size_t count_lines(Source *preview, size_t most);

#endif
