#include "formats/traces/database.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/text.h"

enum { LONGEST_CELL = 4 << 20, STEPS_PER_CHECK = 1000, WORK_PER_BYTE = 16, HEADER_BYTES = 100 };

struct Database {
    Reading *reading;
    sqlite3 *connection;
    sqlite3_stmt *statement;
    int64_t work_left; /* pages that refer to one another in a loop would never end a scan */
    bool is_short;
    char *first_damage;
};

static int check_progress(void *context)
{
    Database *database = context;
    database->work_left -= STEPS_PER_CHECK;
    return database->work_left < 0;
}

/* The header gives the size of a page at 16 and their number at 28. */
static bool is_shorter_than_stated(const char *path, int64_t size)
{
    unsigned char header[HEADER_BYTES] = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    bool is_whole = fread(header, sizeof header, 1, file) == 1;
    fclose(file);
    int64_t page_bytes = header[16] << 8 | header[17], pages = 0;
    for (int i = 28; i < 32; i++)
        pages = pages << 8 | header[i];
    return !is_whole || pages * (page_bytes == 1 ? 65536 : page_bytes) > size;
}

/* Immutable, so that no journal or lock is looked for or made beside the user's file. */
static char *immutable_uri(const char *path)
{
    Buffer uri = {0};
    buffer_append_text(&uri, "file:");
    for (; *path; path++)
        buffer_format(&uri, is_letter(*path) ? "%c" : "%%%02X", (unsigned char)*path);
    buffer_append_text(&uri, "?immutable=1");
    return buffer_release(&uri);
}

static int distrust(Database *database)
{
    sqlite3 *connection = database->connection;
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    /* Only with a writable schema does SQLite open a file that is cut off. It stays read-only. */
    sqlite3_db_config(
        connection,
        database->is_short ? SQLITE_DBCONFIG_WRITABLE_SCHEMA : SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_drop_modules(connection, NULL);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, LONGEST_CELL);
    sqlite3_progress_handler(connection, STEPS_PER_CHECK, check_progress, database);
    return sqlite3_exec(connection,
                        "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0; "
                        "SELECT 1 FROM sqlite_master LIMIT 1",
                        NULL, NULL, NULL);
}

Database *database_open(Reading *reading, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    Database *database = xcalloc(1, sizeof *database);
    *database = (Database){.reading = reading,
                           .work_left = status.st_size * WORK_PER_BYTE + LONGEST_CELL,
                           .is_short = is_shorter_than_stated(path, status.st_size)};
    char *uri = immutable_uri(path);
    int result =
        sqlite3_open_v2(uri, &database->connection,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    free(uri);
    if (result == SQLITE_OK && (result = distrust(database)) == SQLITE_OK)
        return database;
    fail_at(reading->error, reading->file, 0,
            "this SQLite file is %s (%s); copy or export it again",
            database->is_short ? "cut off before its list of tables ends" : "damaged",
            sqlite3_errstr(result));
    sqlite3_close(database->connection);
    free(database);
    return NULL;
}

bool database_close(Database *database)
{
    bool is_incomplete = database->is_short || database->first_damage;
    if (is_incomplete)
        reading_warn(database->reading, 0, "the database is %s%s; what could be reached was read",
                     database->is_short ? "cut off" : "damaged",
                     database->first_damage ? database->first_damage : "");
    sqlite3_close(database->connection);
    free(database->first_damage);
    free(database);
    return is_incomplete;
}

static sqlite3_stmt *prepare(Database *database, char *query)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database->connection, query, -1, &statement, NULL);
    free(query);
    return statement;
}

/* Each stored column between bars. Generated ones, which run the file's own code, are not listed.
 */
static char *columns_of(Database *database, const char *table)
{
    Buffer names = {0};
    buffer_append_char(&names, '|');
    sqlite3_stmt *statement = prepare(database, xformat("PRAGMA table_info(%s)", table));
    while (statement && sqlite3_step(statement) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(statement, 1);
        if (name && !strchr(name, '|'))
            buffer_format(&names, "%.64s|", name);
    }
    sqlite3_finalize(statement);
    return buffer_release(&names);
}

bool database_has_table(Database *database, const char *table)
{
    char *columns = columns_of(database, table);
    bool has_columns = columns[1];
    free(columns);
    return has_columns;
}

static void append_column(Buffer *query, const char *choices, const char *present)
{
    for (size_t length = 0;; choices += length + 1) {
        length = strcspn(choices, "| ");
        char *barred = xformat("|%.*s|", (int)length, choices);
        bool is_present = contains(present, barred);
        free(barred);
        if (is_present || choices[length] != '|') {
            buffer_format(query, is_present ? "[%.*s]" : "NULL", (int)length, choices);
            return;
        }
    }
}

/* NULL for a table that is not there. */
static char *query_for(Database *database, const char *table, const char *columns)
{
    char *present = columns_of(database, table);
    Buffer query = {0};
    for (; present[1] && *columns; columns = skip_spaces(columns + strcspn(columns, " "))) {
        buffer_append_text(&query, query.length ? ", " : "SELECT ");
        append_column(&query, columns, present);
    }
    free(present);
    if (!query.length)
        return NULL;
    buffer_format(&query, " FROM %s NOT INDEXED", table);
    return buffer_release(&query);
}

size_t database_scan(Database *database, const char *table, const char *columns,
                     RowHandler *handler, void *context)
{
    char *query = query_for(database, table, columns);
    if (!query)
        return 0;
    database->statement = prepare(database, query);
    size_t rows = 0;
    int result = SQLITE_CORRUPT;
    while (database->statement && (result = sqlite3_step(database->statement)) == SQLITE_ROW &&
           database->work_left >= 0 && !failed(database->reading->error)) {
        if (handler)
            handler(context, database);
        rows++;
    }
    if (result != SQLITE_DONE && !database->first_damage)
        database->first_damage =
            xformat(" in table %s after %zu row%s", table, rows, plural((double)rows));
    sqlite3_finalize(database->statement);
    return rows;
}

/* Row by row, since a bare count(*) cannot be stopped, neither at `most` nor in a loop of pages. */
static size_t count_rows(Database *database, const char *table, size_t most)
{
    sqlite3_stmt *statement =
        prepare(database, xformat("SELECT count(*) FROM (SELECT 1 FROM %s NOT INDEXED LIMIT %zu)",
                                  table, most + 1));
    size_t rows = statement && sqlite3_step(statement) == SQLITE_ROW
                      ? (size_t)sqlite3_column_int64(statement, 0)
                      : 0;
    sqlite3_finalize(statement);
    return rows;
}

size_t database_count_rows(Source *source, const char *const *tables, size_t most)
{
    const char *path = source_plain_path(source);
    Reading reading = {.file = source_name(source), .error = source_error(source)};
    Database *database = path ? database_open(&reading, path) : NULL;
    if (!database)
        return 0;
    size_t rows = 0;
    for (; *tables && rows <= most; tables++)
        rows += count_rows(database, *tables, most - rows);
    sqlite3_close(database->connection);
    free(database);
    return rows;
}

int64_t database_integer(Database *row, int column)
{
    int type = sqlite3_column_type(row->statement, column);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        return sqlite3_column_int64(row->statement, column);
    row->work_left -= sqlite3_column_bytes(row->statement, column);
    return -1;
}

Bytes database_bytes(Database *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row->statement, column);
    int length = sqlite3_column_bytes(row->statement, column);
    row->work_left -= length;
    return text ? (Bytes){text, (size_t)length} : (Bytes){"", 0};
}
