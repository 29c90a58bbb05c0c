/* Scans of the tables of a SQLite file that may be damaged, cut off or hostile. */
#ifndef LOGSCOPE_FORMATS_TRACES_DATABASE_H
#define LOGSCOPE_FORMATS_TRACES_DATABASE_H

#include "formats/reading.h"

typedef struct Database Database;

/* Called for each row, whose cells database_integer() and database_bytes() give. */
typedef void RowHandler(void *context, Database *row);

/* NULL, with reading->error set, when not even its list of tables can be read. */
Database *database_open(Reading *reading, const char *path);
/* Warns of any damage that was met, and tells whether there was some. */
bool database_close(Database *database);

bool database_has_table(Database *database, const char *table);
/*
 * `columns` are names with spaces between; "a|b" takes the first that exists. A column that the
 * table lacks reads as NULL, and a missing table has no rows. Gives the number of rows.
 */
size_t database_scan(Database *database, const char *table, const char *columns,
                     RowHandler *handler, void *context);
/* The rows of all these tables, whose list NULL ends. It stops once it is past `most`. */
size_t database_count_rows(Source *source, const char *const *tables, size_t most);

/* -1 for NULL and for what is no number. */
int64_t database_integer(Database *row, int column);
/* NUL-terminated, and empty for NULL. Holds until the next row. */
Bytes database_bytes(Database *row, int column);

#endif
