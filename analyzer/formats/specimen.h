/*
 * A format's latest record, kept to tell a damaged one by: a line that no format can read, but that
 * is the same text with a figure spoilt, or that breaks off.
 */
#ifndef LOGSCOPE_FORMATS_SPECIMEN_H
#define LOGSCOPE_FORMATS_SPECIMEN_H

#include "input/lines.h"

enum { SPECIMEN_BYTES = 1024 };

/* Starts zeroed, and then resembles nothing. */
typedef struct {
    char text[SPECIMEN_BYTES];
    size_t length;
    size_t shape_length; /* 0 until it is needed */
    char shape[SPECIMEN_BYTES];
} Specimen;

void specimen_keep(Specimen *specimen, const Line *record);
/* In a user's own format a shorter line is more likely another message than one that broke off. */
bool specimen_resembles(Specimen *specimen, const Line *line, bool may_break_off);

#endif
