/*
 * The header of a CSV from nvprof, which puts units in a second row, or from nsys, which puts them
 * in the titles. A spreadsheet's user may have moved the columns, and changed case and spacing.
 */
#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "formats/traces/table_row.h"

enum { MOST_TITLES = 1000 };

static const char WORD_GAPS[] = " _-";

static const struct {
    const char *title;
    CsvColumn column;
} titles[] = {
    {"Start", COLUMN_START},
    {"Duration", COLUMN_DURATION},
    {"Time", COLUMN_TOTAL},
    {"Total Time", COLUMN_TOTAL},
    {"Calls", COLUMN_COUNT},
    {"Num Calls", COLUMN_COUNT},
    {"Instances", COLUMN_COUNT},
    {"Count", COLUMN_COUNT},
    {"Operations", COLUMN_COUNT},
    {"Type", COLUMN_TYPE},
    {"Category", COLUMN_TYPE},
    {"Size", COLUMN_SIZE},
    {"Bytes", COLUMN_SIZE},
    {"SrcMemType", COLUMN_SOURCE_MEMORY},
    {"SrcMemKd", COLUMN_SOURCE_MEMORY},
    {"DstMemType", COLUMN_TARGET_MEMORY},
    {"DstMemKd", COLUMN_TARGET_MEMORY},
    {"Device", COLUMN_DEVICE},
    {"Context", COLUMN_CONTEXT},
    {"Ctx", COLUMN_CONTEXT},
    {"Stream", COLUMN_STREAM},
    {"Strm", COLUMN_STREAM},
    {"Src Dev", COLUMN_SOURCE_DEVICE},
    {"Src Ctx", COLUMN_SOURCE_CONTEXT},
    {"Dst Dev", COLUMN_TARGET_DEVICE},
    {"Dst Ctx", COLUMN_TARGET_CONTEXT},
    {"Name", COLUMN_NAME},
    {"Operation", COLUMN_NAME},
    {"Correlation_ID", COLUMN_CORRELATION},
    {"CorrId", COLUMN_CORRELATION},
};

/* Whether the cell has that title, up to any unit. */
static bool is_titled(const char *cell, const char *title)
{
    for (;; cell++, title++) {
        cell += strspn(cell, WORD_GAPS);
        title += strspn(title, WORD_GAPS);
        if (!*title)
            return !*cell || *cell == '(' || *cell == ':';
        if (tolower((unsigned char)*cell) != tolower((unsigned char)*title))
            return false;
    }
}

static bool has_title(const CsvRow *header, const char *title)
{
    for (size_t i = 0; i < header->cells.count && i < MOST_TITLES; i++)
        if (is_titled(header->cells.items[i], title))
            return true;
    return false;
}

/* By the words of nvprof's metrics and events, since a user's own columns look much like them. */
static bool names_metric(const char *title)
{
    static const char *const words[] = {
        "atom",   "atomic",    "branch",     "cf",           "cycles",      "dram",  "efficiency",
        "fb",     "flop",      "gld",        "gred",         "gst",         "hit",   "inst",
        "ipc",    "issue",     "l1",         "l2",           "launched",    "ldst",  "load",
        "nvlink", "occupancy", "pcie",       "requests",     "sector",      "stall", "store",
        "sysmem", "tex",       "throughput", "transactions", "utilization", "warps"};
    if (is_titled(title, "Throughput"))
        return false;
    while (*title) {
        size_t length = strcspn(title, WORD_GAPS);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strlen(words[i]) == length && !strncasecmp(title, words[i], length))
                return true;
        title += length + strspn(title + length, WORD_GAPS);
    }
    return false;
}

void csv_set_unit(CsvLayout *layout, CsvColumn column, const char *unit, double kilo)
{
    char usual[4] = {0};
    bool is_time = column <= COLUMN_TOTAL;
    for (size_t i = 0; i + 1 < sizeof usual && unit[i]; i++) {
        int letter = (unsigned char)unit[i];
        usual[i] = (char)(is_time || tolower(letter) == 'i' ? tolower(letter) : toupper(letter));
    }
    if (is_time)
        layout->decimals[column] = time_unit_decimals(usual);
    else if (column == COLUMN_SIZE)
        layout->size_unit = size_unit_bytes(usual, kilo);
}

/* As in "Duration (ns)" and "Duration:dur_ns"; else NULL. */
static const char *unit_in(const char *cell)
{
    const char *mark = strpbrk(cell, "(:");
    if (mark && *mark == ':' && strchr(mark, '_'))
        mark = strchr(mark, '_');
    return mark ? mark + 1 : NULL;
}

static void read_title(CsvLayout *layout, int index, bool is_nsys)
{
    const char *cell = csv_text(&layout->cells, index), *unit = unit_in(cell);
    if (unit && *unit == '%')
        return;
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        CsvColumn column = titles[i].column;
        if (!is_titled(cell, titles[i].title))
            continue;
        layout->columns[column] = index;
        if (unit || is_nsys)
            csv_set_unit(layout, column, unit ? unit : column <= COLUMN_TOTAL ? "ns" : "B", 1000);
        return;
    }
    layout->has_metrics |= !is_nsys && names_metric(cell);
}

void csv_read_header(CsvLayout *layout, const char *line)
{
    *layout = (CsvLayout){.cells = layout->cells, .separator = csv_separator(line)};
    memset(layout->columns, -1, sizeof layout->columns);
    memset(layout->decimals, -1, sizeof layout->decimals);
    const CsvRow *header = &layout->cells;
    csv_split(&layout->cells, line, layout->separator);
    bool is_nsys =
        has_title(header, "Total Time") || has_title(header, "CorrId") || has_title(header, "Strm");
    for (size_t i = 0; i < header->cells.count && i < MOST_TITLES; i++)
        read_title(layout, (int)i, is_nsys);
    if (layout->columns[COLUMN_START] >= 0) {
        layout->format = is_nsys ? "nsys-csv" : "nvprof-csv";
        return;
    }
    layout->format = is_nsys ? "nsys-summary" : "nvprof-summary";
    layout->totals = has_title(header, "Num Calls") ? ROW_CALL_TOTAL
                     : has_title(header, "Range")   ? ROW_NONE
                                                    : ROW_TOTAL;
}

/* Many tables have a start, a duration and a name; those of the profilers have more. */
static bool is_profilers(const CsvLayout *layout, const char *line)
{
    const int *columns = layout->columns;
    if (columns[COLUMN_START] < 0)
        return columns[COLUMN_TOTAL] >= 0 && columns[COLUMN_COUNT] >= 0 &&
               (strcasestr(line, "Time(%)") || strcasestr(line, "Time (%)"));
    return columns[COLUMN_DURATION] >= 0 &&
           (columns[COLUMN_CORRELATION] >= 0 || has_title(&layout->cells, "Grid X") ||
            has_title(&layout->cells, "GrdX") ||
            (starts_with(line, "\"Start") && columns[COLUMN_NAME] >= 0));
}

bool csv_row_is_header(const char *line, bool may_be_cut)
{
    /* Every row of a table, and most lines of a log, are turned away before they are split. */
    if (is_digit(*line) ||
        !(contains(line, "uration") || contains(line, "URATION") || contains(line, "(%)")) ||
        !csv_separator(line))
        return false;
    CsvLayout layout = {0};
    csv_read_header(&layout, line);
    bool is_header =
        is_profilers(&layout, line) && (!may_be_cut || layout.columns[COLUMN_NAME] >= 0);
    csv_free(&layout.cells);
    return is_header;
}
