/* Pages carry the rows of one type through a load, a few hundred at a time, so that a large world is never held twice.
 *
 * A page is a string of plain values (wire/value.h), five for each row: its id, its version, whether it has been
 * rewritten since it was read, and as strings its key and its fields (rows.h). Pages can be joined end to end. */
#pragma once

#include "store/db.h"
#include "world/world.h"

#define MW_PAGE_ROWS 256
#define MW_PAGE_BYTES (64 * MW_KIB) /* a page ends with the row that takes it past this */

typedef struct {
    int64_t id, version;
    bool rewritten;
    mw_bytes key, fields;
} mw_page_row;

/* Reads a page's next row. False means the end of the page, or if the reader has failed, that it is malformed. */
bool mw_page_read(mw_reader *page, mw_page_row *row);
void mw_page_write(mw_buf *page, const mw_page_row *row);
/* Writes a row up to its fields. The caller then appends that many bytes of fields. */
void mw_page_write_start(mw_buf *page, const mw_page_row *row, size_t field_bytes);

/* Reads the name and the value of a row's next field. False means as above. */
bool mw_page_read_field(mw_reader *fields, mw_bytes *name, mw_bytes *value);
/* The index of the layout's field that has this name, hidden or not, or -1. The search begins at `guess`. */
int mw_page_find_field(const mw_type *layout, mw_bytes name, uint32_t guess);
/* Puts the row's plain value for each of the layout's fields in `values`, or no bytes where it has none. */
bool mw_page_split(const mw_page_row *row, const mw_type *layout, mw_bytes *values);

/* Which rows to read from the database: those of a type, in the order of their ids. */
typedef struct {
    mw_bytes save, type;
    bool verifies; /* whether to look for damage, which need not be done twice */
    bool has_last;
    int64_t last; /* reading starts after this id, and leaves the id of the last row that it looked at */
} mw_page_query;

typedef enum { MW_PAGE_READ, MW_PAGE_DAMAGED, MW_PAGE_FAILED } mw_page_result;

/* Appends the next page, which is empty if no rows are left. After MW_PAGE_FAILED, SQLite has the reason. */
mw_page_result mw_page_fetch(mw_db *db, mw_page_query *query, mw_buf *page);
