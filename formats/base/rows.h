/*
 * An append-only list of rows of integers that is only ever read from start to end. Rows are packed
 * into blocks. Once all lists together hold a few MiB, further blocks go to a temporary file.
 */
#ifndef SD_BASE_ROWS_H
#define SD_BASE_ROWS_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/vec.h"

enum {
    SD_MOST_COLUMNS = 8
};

struct sd_row_block {
    uint8_t *bytes; /* NULL if the block is in the temporary file */
    int64_t offset;
    size_t len;
};

/* Set `columns` and zero the rest to begin. */
struct sd_rows {
    size_t columns, count;
    SD_VEC(struct sd_row_block) blocks;
    SD_VEC(uint8_t) open; /* the block that is being filled */
    int64_t last[SD_MOST_COLUMNS];
};

void sd_rows_add(struct sd_rows *rows, const int64_t *row);
/* Ends the open block. Call it after the last row, so that this block too can leave memory. */
void sd_rows_flush(struct sd_rows *rows);
void sd_rows_free(struct sd_rows *rows);

/* Set `rows` and zero the rest, then call sd_rows_next until it returns false. */
struct sd_row_cursor {
    const struct sd_rows *rows;
    int64_t row[SD_MOST_COLUMNS];
    size_t next_block;
    const uint8_t *at, *end;
    uint8_t *buffer;
};

bool sd_rows_next(struct sd_row_cursor *cursor);

#define SD_EACH_ROW(cursor, list)                                                                  \
    for (struct sd_row_cursor cursor = {list}; sd_rows_next(&(cursor));)

#endif
