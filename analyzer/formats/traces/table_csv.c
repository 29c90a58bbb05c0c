/* The CSV of nvprof, which puts units in a second row, and of nsys, which puts them in the header.
 */
#include <math.h>

#include "base/text.h"
#include "formats/traces/assembly.h"
#include "formats/traces/names.h"
#include "formats/traces/table_row.h"
#include "input/scaled_number.h"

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
    {"CorrID", COLUMN_CORRELATION},
};

bool csv_row_is_header(const char *line)
{
    const char *first = line + (*line == '"');
    if ((*first != 'S' && *first != 'T') || !strpbrk(line, ",;\t") ||
        !(contains(line, "Name") || contains(line, "Operation")))
        return false;
    if (starts_with(first, "Start"))
        return contains(line, "Duration") &&
               (contains(line, "Corr") || contains(line, "Grid X") || first > line);
    return (starts_with(first, "Type") || starts_with(first, "Time")) &&
           (contains(line, "Time(%)") || contains(line, "Time (%)"));
}

static void set_unit(CsvLayout *layout, CsvColumn column, const char *unit, double kilo)
{
    if (column <= COLUMN_TOTAL)
        layout->decimals[column] = time_unit_decimals(unit);
    else if (column == COLUMN_SIZE)
        layout->size_unit = starts_with(unit, "byte") ? 1 : size_unit_bytes(unit, kilo);
}

/* nvprof names its metrics and events like "achieved_occupancy"; a user's "notes" is neither. */
static bool names_metric(const char *title)
{
    return *title >= 'a' && *title <= 'z' && !strchr(title, ' ') &&
           (strchr(title, '_') || equals(title, "ipc") || equals(title, "branch"));
}

static void read_title(CsvLayout *layout, int index, bool is_nsys)
{
    const char *cell = csv_text(&layout->cells, index);
    size_t length = strcspn(cell, "(:");
    const char *unit = cell[length] ? cell + length + 1 : NULL;
    if (cell[length] == ':' && strchr(unit, '_')) /* "Duration:dur_ns" */
        unit = strchr(unit, '_') + 1;
    length -= length && cell[length - 1] == ' ';
    if (unit && *unit == '%')
        return;
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        if (strlen(titles[i].title) == length && starts_with(cell, titles[i].title)) {
            layout->columns[titles[i].column] = index;
            if (unit || (is_nsys && titles[i].column <= COLUMN_TOTAL))
                set_unit(layout, titles[i].column, unit ? unit : "ns", 1000);
            else if (is_nsys)
                set_unit(layout, titles[i].column, "B", 1000);
            return;
        }
    }
    layout->has_metrics |= !is_nsys && layout->columns[COLUMN_NAME] >= 0 && names_metric(cell);
}

static void read_header(CsvLayout *layout, const char *line)
{
    bool is_nsys = contains(line, "Total Time") || contains(line, "CorrI");
    *layout = (CsvLayout){.cells = layout->cells, .separator = csv_separator(line)};
    memset(layout->columns, -1, sizeof layout->columns);
    memset(layout->decimals, -1, sizeof layout->decimals);
    csv_split(&layout->cells, line, layout->separator);
    for (size_t i = 0; i < layout->cells.cells.count && i < 1000; i++)
        read_title(layout, (int)i, is_nsys);
    if (layout->columns[COLUMN_START] >= 0) {
        layout->format = is_nsys ? "nsys-csv" : "nvprof-csv";
        return;
    }
    layout->format = is_nsys ? "nsys-summary" : "nvprof-summary";
    layout->totals = contains(line, "Num Calls") ? ROW_CALL_TOTAL
                     : contains(line, "Range")   ? ROW_NONE
                                                 : ROW_TOTAL;
}

static const char *text_in(const CsvLayout *layout, CsvColumn column)
{
    return csv_text(&layout->cells, layout->columns[column]);
}

static Bytes bytes_in(const CsvLayout *layout, CsvColumn column)
{
    const char *text = text_in(layout, column);
    return (Bytes){text, strlen(text)};
}

/* -1 for an empty cell. A spreadsheet may have given it a decimal comma. */
static int64_t scaled_in(const CsvLayout *layout, CsvColumn column, int decimals)
{
    const char *text = text_in(layout, column);
    int64_t value = -1;
    if (decimals < 0 || !is_digit(*text) || !scan_scaled(&text, decimals, &value))
        return -1;
    if (!*text)
        return value <= TRACE_TIME_LIMIT_NS ? value : -1;
    double number = csv_number(&layout->cells, layout->columns[column]) * pow(10, decimals);
    return number >= 0 && number < (double)TRACE_TIME_LIMIT_NS ? llround(number) : -1;
}

static int64_t time_in(const CsvLayout *layout, CsvColumn column)
{
    return scaled_in(layout, column, layout->decimals[column]);
}

static PrintedDevice device_in(const CsvLayout *layout, CsvColumn name, CsvColumn context)
{
    return (PrintedDevice){bytes_in(layout, name), scaled_in(layout, context, 0)};
}

static LineVerdict read_total(const CsvLayout *layout, TableRow *row)
{
    const char *type = text_in(layout, COLUMN_TYPE), *name = row->name.data;
    row->duration_ns = time_in(layout, COLUMN_TOTAL);
    row->count = scaled_in(layout, COLUMN_COUNT, 0);
    if (row->duration_ns < 0 || row->count < 0) {
        bool has_one = row->duration_ns >= 0 || row->count >= 0;
        return has_one && *name && layout->totals ? LINE_DAMAGED : LINE_NOT_MINE;
    }
    bool is_call = names_call(name) && !strchr(name, '(');
    if (!layout->totals || (layout->totals == ROW_CALL_TOTAL && !is_call))
        row->kind = ROW_NONE;
    else if (contains(type, "API") || layout->totals == ROW_CALL_TOTAL || (!*type && is_call))
        row->kind = ROW_CALL_TOTAL;
    else if (!*type || contains(type, "GPU") || contains(type, "KERNEL") ||
             contains(type, "MEMORY"))
        row->kind = ROW_OP_TOTAL;
    return LINE_TAKEN;
}

static LineVerdict read_timed(const CsvLayout *layout, TableRow *row)
{
    row->start_ns = time_in(layout, COLUMN_START);
    row->duration_ns = time_in(layout, COLUMN_DURATION);
    if (!is_digit(*text_in(layout, COLUMN_START)) || layout->cells.cells.count < 3)
        return LINE_NOT_MINE;
    if (*row->name.data == '[' && !starts_with(row->name.data, "[CUDA mem"))
        return LINE_TAKEN; /* unified memory and markers */
    if (row->start_ns < 0 || row->duration_ns < 0 || !row->name.length)
        return LINE_DAMAGED;
    row->resolution_ns =
        printed_resolution(text_in(layout, COLUMN_START), layout->decimals[COLUMN_START]);
    row->correlation = scaled_in(layout, COLUMN_CORRELATION, 0);
    row->stream = scaled_in(layout, COLUMN_STREAM, 0);
    if (row->stream < 0 && !csv_is_blank(&layout->cells, layout->columns[COLUMN_STREAM]))
        return LINE_DAMAGED;
    if (row->stream < 0 && !names_call(row->name.data))
        return LINE_TAKEN; /* a range, or a call of another library */
    row->kind = row->stream >= 0 ? ROW_OP : ROW_CALL;
    if (row->kind == ROW_CALL)
        row->name.length = strcspn(row->name.data, " (");
    if (layout->size_unit)
        row->bytes = sound_bytes(csv_number(&layout->cells, layout->columns[COLUMN_SIZE]) *
                                 layout->size_unit);
    row->source_memory = memory_kind_named(text_in(layout, COLUMN_SOURCE_MEMORY));
    row->target_memory = memory_kind_named(text_in(layout, COLUMN_TARGET_MEMORY));
    row->device = device_in(layout, COLUMN_DEVICE, COLUMN_CONTEXT);
    row->source = device_in(layout, COLUMN_SOURCE_DEVICE, COLUMN_SOURCE_CONTEXT);
    row->target = device_in(layout, COLUMN_TARGET_DEVICE, COLUMN_TARGET_CONTEXT);
    return LINE_TAKEN;
}

LineVerdict read_csv_row(CsvLayout *layout, const char *line, TableRow *row)
{
    *row = EMPTY_ROW;
    row->is_header = csv_row_is_header(line);
    if (row->is_header) {
        read_header(layout, line);
        return LINE_TAKEN;
    }
    if (!layout->format)
        return LINE_NOT_MINE;
    if (starts_with(line, "Total") && strchr(line, layout->separator))
        layout->totals = ROW_NONE; /* another report of nsys, such as that of sizes */
    csv_split(&layout->cells, line, layout->separator);
    bool is_trace = layout->columns[COLUMN_START] >= 0;
    const char *first_time = text_in(layout, is_trace ? COLUMN_START : COLUMN_TOTAL);
    if (strlen(first_time) <= 2 && time_unit_decimals(first_time) >= 0) {
        for (CsvColumn column = 0; column <= COLUMN_SIZE; column++)
            set_unit(layout, column, text_in(layout, column), 1024);
        return LINE_TAKEN;
    }
    row->name = bytes_in(layout, COLUMN_NAME);
    return is_trace ? read_timed(layout, row) : read_total(layout, row);
}
