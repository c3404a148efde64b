#include "formats/io/text/table.h"

#include <inttypes.h>

#include "formats/base/words.h"

static bool split(struct sd_table *table)
{
    return sd_split_row(table->text, table->layout.separator, &table->cells, &table->unquoted);
}

static bool has_odd_quotes(struct sd_slice line)
{
    bool odd = false;
    for (size_t i = 0; i < line.len; i++)
        odd ^= line.at[i] == '"';
    return odd;
}

/* A quoted cell may hold line ends. */
static int join_lines(struct sd_table *table, struct sd_error *err)
{
    table->joined.len = 0;
    sd_text_add(&table->joined, table->text.at, table->text.len);
    struct sd_slice line;
    int rc;
    while ((rc = sd_lines_next(table->lines, &line, err)) > 0 &&
           table->joined.len <= SD_LINE_LIMIT) {
        sd_text_puts(&table->joined, "\n");
        sd_text_add(&table->joined, line.at, line.len);
        if (has_odd_quotes(line))
            break;
    }
    if (rc < 0)
        return -1;
    table->text = (struct sd_slice){table->joined.at, table->joined.len};
    if (split(table))
        return 1;
    /* A file that was cut within its last row gives that row without the open cell. */
    if (rc == 0 && sd_lines_number(table->lines) == table->line &&
        sd_lines_unfinished(table->lines)) {
        table->cells.len--;
        return 1;
    }
    return sd_fail(err, "line %" PRId64 ": a quote is never closed", table->line);
}

static int read_row(struct sd_table *table, struct sd_error *err)
{
    int rc = sd_lines_next(table->lines, &table->text, err);
    if (rc <= 0)
        return rc;
    table->line = sd_lines_number(table->lines);
    if (!split(table) && sd_peek(table->text) != '#' && join_lines(table, err) < 0)
        return -1;
    if (table->cells.len > SD_COLUMN_LIMIT)
        return sd_fail(err, "line %" PRId64 " has more than %d columns", table->line,
                       SD_COLUMN_LIMIT);
    return 1;
}

static int add_units_to_names(struct sd_table *table, struct sd_error *err)
{
    if (read_row(table, err) < 0)
        return -1;
    for (size_t i = 0; i < SD_MIN(table->names.len, table->cells.len); i++) {
        char *name = table->names.at[i];
        struct sd_slice unit = sd_unit_in_cell(table->cells.at[i]);
        char *ending = sd_format("_%.*s", (int)unit.len, unit.at);
        if (unit.len && !sd_ends_with(name, ending)) {
            table->names.at[i] = sd_format("%s%s", name, ending);
            free(name);
        }
        free(ending);
    }
    return 0;
}

int sd_table_open(struct sd_table *table, struct sd_input *input, sd_is_key_column *is_key,
                  struct sd_error *err)
{
    struct sd_table_layout layout;
    if (sd_table_find(sd_input_head(input), is_key, &layout))
        return sd_table_open_as(table, input, &layout, err);
    *table = (struct sd_table){0};
    return sd_fail(err, "not a table: no line names two or more columns%s",
                   sd_hint_for_nuls(sd_input_head(input)));
}

int sd_table_open_as(struct sd_table *table, struct sd_input *input,
                     const struct sd_table_layout *layout, struct sd_error *err)
{
    *table = (struct sd_table){.lines = sd_lines_open(input)};
    table->layout = *layout;
    while (sd_lines_number(table->lines) < table->layout.header_line) {
        int rc = sd_lines_next(table->lines, &table->text, err);
        if (rc <= 0)
            return rc < 0 ? -1 : sd_fail(err, "the file ends within the table's header");
    }
    table->line = table->layout.header_line;
    sd_take(&table->text, "#");
    split(table);
    while (table->cells.len && !sd_last(&table->cells)->len)
        table->cells.len--;
    SD_EACH (cell, &table->cells)
        sd_push(&table->names, sd_slice_dup(*cell));
    return table->layout.has_units ? add_units_to_names(table, err) : 0;
}

static bool repeats_header(const struct sd_table *table)
{
    if (sd_is_digit(sd_peek(table->cells.at[0])))
        return false;
    for (size_t i = 0; i < table->names.len; i++)
        if (!sd_slice_is(table->cells.at[i], table->names.at[i]))
            return false;
    return true;
}

int sd_table_next(struct sd_table *table, struct sd_error *err)
{
    int rc;
    while ((rc = read_row(table, err)) > 0) {
        if (!sd_is_digit(sd_peek(table->text)) && sd_row_is_filler(&table->cells))
            continue;
        while (table->cells.len > table->names.len && !sd_last(&table->cells)->len)
            table->cells.len--;
        table->width = table->cells.len;
        while (table->cells.len < table->names.len)
            sd_push(&table->cells, sd_slice_of(""));
        if (!repeats_header(table))
            break;
    }
    return rc;
}

void sd_table_close(struct sd_table *table)
{
    sd_lines_close(table->lines);
    sd_strings_free(&table->names);
    sd_vec_free(&table->cells);
    free(table->joined.at);
    free(table->unquoted.at);
}

int sd_table_column(const struct sd_table *table, const char *name)
{
    for (size_t i = 0; i < table->names.len; i++)
        if (*table->names.at[i] && sd_same_name(sd_slice_of(table->names.at[i]), name))
            return (int)i;
    return -1;
}

/*
 * Decides a column's decimal mark by its own numbers, or else by those of the other columns, unless
 * the separator contradicts them.
 */
static enum sd_decimal_mark mark_of_column(const struct sd_table_layout *layout, size_t column)
{
    bool point = layout->point_columns & sd_column_bit(column);
    bool comma = layout->comma_columns & sd_column_bit(column);
    if (!point && !comma) {
        comma = layout->comma_columns;
        point = layout->point_columns && (comma || layout->separator != ';');
    }
    if (point == comma)
        return SD_DECIMAL_UNKNOWN;
    return point ? SD_DECIMAL_POINT : SD_DECIMAL_COMMA;
}

int sd_table_number(const struct sd_table *table, size_t column, struct sd_number *number,
                    struct sd_slice *unit, struct sd_error *err)
{
    struct sd_slice cell = table->cells.at[column];
    if (unit)
        *unit = (struct sd_slice){"", 0};
    if (!table->layout.comma_columns && sd_is_short_number(cell, number))
        return 1;
    struct sd_slice rest = cell;
    sd_take(&rest, "'"); /* how a spreadsheet marks a number as text */
    struct sd_slice digits = rest;
    const struct sd_table_layout *layout = &table->layout;
    enum sd_spelling spelling = sd_take_local_number(&rest, mark_of_column(layout, column), number);
    /* A spreadsheet separates cells with semicolons where the comma is the decimal mark. */
    if (spelling == SD_AMBIGUOUS_NUMBER && layout->separator == ';' &&
        (layout->comma_columns || !layout->point_columns)) {
        rest = digits;
        spelling = sd_take_local_number(&rest, SD_DECIMAL_COMMA, number);
    }
    if (spelling == SD_AMBIGUOUS_NUMBER)
        return sd_fail(err,
                       "line %" PRId64 ": the comma in '%.*s' may mark decimals or thousands; "
                       "save the table with decimal points and no thousands separators",
                       table->line, (int)SD_MIN(cell.len, 40), cell.at);
    sd_skip_blanks(&rest);
    sd_take(&rest, "\u202f");
    if (unit)
        *unit = rest;
    return spelling == SD_A_NUMBER && (unit || !rest.len);
}
