#include "formats/specimen.h"

#include <string.h>

#include "base/text.h"

enum { FIGURE = '0', FEWEST_FIGURES = 3, LONGEST_FIGURE = sizeof "0e-0" - 1 };

void specimen_keep(Specimen *specimen, const Line *record)
{
    if (record->length >= SPECIMEN_BYTES)
        return;
    memcpy(specimen->text, record->text, record->length + 1);
    specimen->length = record->length;
    specimen->shape_length = 0;
}

/* In a line's shape each number is one FIGURE, and each stretch of blanks one space. */
static char next_symbol(const char **cursor)
{
    const char *next = *cursor;
    char symbol = *next;
    if (is_digit(symbol)) {
        while (is_digit(*next) || (*next == '.' && is_digit(next[1])))
            next++;
        symbol = FIGURE;
    } else if (symbol == ' ' || symbol == '\t') {
        next = skip_spaces(next);
        symbol = ' ';
    } else if (symbol) {
        next++;
    }
    *cursor = next;
    return symbol;
}

static size_t write_shape(const char *text, char *shape)
{
    size_t length = 0;
    for (text = skip_spaces(text); (shape[length] = next_symbol(&text));)
        length++;
    return length;
}

static size_t count_figures(const char *shape)
{
    size_t count = 0;
    for (; *shape; shape++)
        count += *shape == FIGURE;
    return count;
}

/* How much of `shape` the text's own shape ends with. */
static size_t common_ending(const char *shape, const char *text)
{
    char other[SPECIMEN_BYTES];
    size_t length = strlen(shape), other_length = write_shape(text, other), common = 0;
    while (common < length && common < other_length &&
           shape[length - common - 1] == other[other_length - common - 1])
        common++;
    return common;
}

bool specimen_resembles(Specimen *specimen, const Line *line, bool may_break_off)
{
    if (!specimen->length || line->length >= SPECIMEN_BYTES)
        return false;
    if (!specimen->shape_length)
        specimen->shape_length = write_shape(specimen->text, specimen->shape);
    const char *shape = specimen->shape, *rest = skip_spaces(line->text);
    size_t same = 0, length = specimen->shape_length;
    for (const char *next = rest; same < length && next_symbol(&next) == shape[same]; rest = next)
        same++;
    /* Two lines that part at a word are two kinds of message. */
    bool parts_at_figure = shape[same] == FIGURE || (same && shape[same - 1] == FIGURE);
    if (same == length || (*rest && !parts_at_figure) || count_figures(shape) < FEWEST_FIGURES)
        return false;
    if (contains(shape, "%|"))
        return false; /* a progress bar, which is drawn again anyway */
    if (may_break_off && 2 * same >= length)
        return true;
    size_t shared = same + common_ending(shape + same, rest);
    return shared + LONGEST_FIGURE >= length && 4 * shared >= 3 * length;
}
