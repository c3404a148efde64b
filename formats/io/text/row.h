/* One row of a table, split into cells. */
#ifndef SD_IO_TEXT_ROW_H
#define SD_IO_TEXT_ROW_H

#include "formats/base/text.h"
#include "formats/base/vec.h"

enum {
    SD_COLUMN_LIMIT = 65536
};

typedef SD_VEC(struct sd_slice) sd_cells;

/*
 * Replaces `cells` with the trimmed cells of a row, at most one more than the limit. Quoted ones
 * are kept in `unquoted`. A separator of ' ' is any run of blanks. False if a quote is left open.
 */
bool sd_split_row(struct sd_slice row, char separator, sd_cells *cells, struct sd_text *unquoted);

/* Whether a row is empty, a comment, or a rule such as |---|---|. */
bool sd_row_is_filler(const sd_cells *cells);

#endif
