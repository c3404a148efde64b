/*
 * A table as programs and spreadsheets save it: separated by commas, semicolons, tabs, bars or
 * spaces, with quotes, decimal commas, title lines, comments and empty rows.
 *
 *     struct sd_table table;
 *     int rc = sd_table_open(&table, input, is_arm, err);
 *     while (rc >= 0 && (rc = sd_table_next(&table, err)) > 0)
 *         use(table.cells.at[sd_table_column(&table, "arm")]);
 *     sd_table_close(&table);
 */
#ifndef SD_IO_TEXT_TABLE_H
#define SD_IO_TEXT_TABLE_H

#include "formats/io/text/lines.h"
#include "formats/io/text/number.h"
#include "formats/io/text/row.h"

/* Returns whether a name is that of a required column, which tells the header from a title. */
typedef bool sd_is_key_column(struct sd_slice name);

struct sd_table_layout {
    char separator;      /* ' ' for any run of blanks */
    int64_t header_line; /* from 1 */
    bool has_units;      /* the line below the header gives units */
    bool has_key;        /* the header holds a key column */
    /* A bit for each column in which a number proves that decimal mark; the last bit is shared. */
    uint64_t point_columns, comma_columns;
    /* Of the lines below the header in the input's head: all, and those as wide as the header. */
    size_t rows, fitting_rows;
    size_t numeric_rows; /* those with a cell that is a number, with or without a unit */
};

struct sd_table {
    sd_strings names; /* of the columns: trimmed and unquoted, in their own letter case */
    /* The current row, trimmed and unquoted, with a cell for every name: missing ones are empty. */
    sd_cells cells;
    size_t width;         /* cells that the row really had, less empty ones beyond the names */
    int64_t line;         /* its number */
    struct sd_slice text; /* and its text */
    struct sd_table_layout layout;
    struct sd_lines *lines;
    struct sd_text joined, unquoted;
};

static inline uint64_t sd_column_bit(size_t column)
{
    return (uint64_t)1 << SD_MIN(column, 63);
}

/* Returns the unit of time or memory that a cell consists of, without its brackets; or "". */
struct sd_slice sd_unit_in_cell(struct sd_slice cell);

/* Finds the header in the head of an input, as sd_input_head gives it. False if there is none. */
bool sd_table_find(struct sd_slice head, sd_is_key_column *is_key, struct sd_table_layout *layout);
/* Likewise for a single column of numbers under its name. */
bool sd_table_find_column(struct sd_slice head, struct sd_table_layout *layout);

/* Reads up to the header. Close the table whatever the result. */
int sd_table_open(struct sd_table *table, struct sd_input *input, sd_is_key_column *is_key,
                  struct sd_error *err);
/* Likewise, for a layout that has been found already. */
int sd_table_open_as(struct sd_table *table, struct sd_input *input,
                     const struct sd_table_layout *layout, struct sd_error *err);
/*
 * Returns 1 with the next row, 0 at the end, or -1. Skips empty rows, comments (#), rules (---) and
 * repeats of the header. The caller decides what to do with a row of another width.
 */
int sd_table_next(struct sd_table *table, struct sd_error *err);
void sd_table_close(struct sd_table *table);

/* Returns the first column with that name, ignoring case and punctuation; or -1. */
int sd_table_column(const struct sd_table *table, const char *name);

/*
 * Reads a cell of the current row. Returns 1 for a number, 0 for none (empty, "failed", "nan"), and
 * -1 if the number is ambiguous (1,234). What follows the number, such as "ms", goes to `unit`; if
 * `unit` is NULL, such a cell does not count as a number.
 */
int sd_table_number(const struct sd_table *table, size_t column, struct sd_number *number,
                    struct sd_slice *unit, struct sd_error *err);

#endif
