/* Finds a table's separator, header and decimal mark from its first lines. */
#include "formats/base/words.h"
#include "formats/io/text/table.h"

enum {
    TITLE_LINES = 100, /* how far down the header may stand */
    SAMPLE_ROWS = 500,
};

struct search {
    struct sd_slice text;
    sd_is_key_column *is_key;
    sd_cells cells;
    struct sd_text unquoted;
};

struct candidate {
    struct sd_table_layout layout;
    size_t width; /* named columns */
};

struct row_kind {
    size_t filled, numbers;
    size_t units, words; /* cells that are a unit, and others of two or more characters */
    bool has_key;
};

static bool is_number(struct sd_slice cell)
{
    struct sd_number number;
    return sd_take_local_number(&cell, SD_DECIMAL_POINT, &number) == SD_A_NUMBER && !cell.len;
}

struct sd_slice sd_unit_in_cell(struct sd_slice cell)
{
    if (cell.len > 2 && (sd_take(&cell, "(") || sd_take(&cell, "[")))
        cell.len--;
    return sd_seconds_in(cell) > 0 || sd_bytes_in(cell) > 0 ? cell : sd_slice_of("");
}

static bool is_quantity(struct sd_slice cell)
{
    struct sd_number number;
    sd_take(&cell, "'");
    return sd_take_local_number(&cell, SD_DECIMAL_POINT, &number) == SD_A_NUMBER &&
           (!cell.len || sd_unit_in_cell(sd_slice_trim(cell)).len);
}

static struct row_kind look_at(struct search *search, struct sd_slice line, char separator)
{
    struct row_kind kind = {0};
    sd_split_row(line, separator, &search->cells, &search->unquoted);
    SD_EACH (cell, &search->cells) {
        if (!cell->len)
            continue;
        kind.filled++;
        bool is_unit = sd_unit_in_cell(*cell).len > 0;
        kind.units += is_unit;
        kind.words += !is_unit && cell->len > 1;
        if (is_number(*cell))
            kind.numbers++;
        else if (search->is_key && !kind.has_key)
            kind.has_key = search->is_key(*cell);
    }
    return kind;
}

/* Finds the last row of names above the first row with a number, preferring one with the key. */
static struct sd_slice find_header(struct search *search, struct candidate *candidate)
{
    struct sd_table_layout *layout = &candidate->layout;
    struct sd_slice text = search->text;
    struct sd_slice body = {text.at, 0};
    struct sd_slice line;
    for (int64_t number = 1; number <= TITLE_LINES && sd_take_line(&text, &line); number++) {
        /* A header may be written as a comment. */
        bool is_comment = sd_take(&line, "#");
        struct row_kind kind = look_at(search, line, layout->separator);
        if (layout->has_key && number == layout->header_line + 1 && !is_comment && kind.units &&
            !kind.numbers && kind.words <= kind.units) {
            layout->has_units = true;
            return text;
        }
        if (kind.filled < 2 || sd_row_is_filler(&search->cells) || (is_comment && !kind.has_key))
            continue;
        if (kind.numbers && layout->has_key && !is_comment)
            break;
        if (kind.numbers || (layout->has_key && !kind.has_key))
            continue;
        if (layout->header_line && kind.has_key == layout->has_key &&
            kind.filled < candidate->width)
            continue;
        if (layout->header_line && !kind.has_key && kind.filled == candidate->width)
            continue;
        layout->header_line = number;
        layout->has_key = kind.has_key;
        candidate->width = kind.filled;
        body = text;
    }
    return body;
}

static void sample_rows(struct search *search, struct sd_slice body, struct candidate *candidate)
{
    struct sd_table_layout *layout = &candidate->layout;
    struct sd_slice line;
    while (layout->rows < SAMPLE_ROWS && sd_take_line(&body, &line)) {
        sd_split_row(line, layout->separator, &search->cells, &search->unquoted);
        if (sd_row_is_filler(&search->cells))
            continue;
        size_t filled = 0;
        bool has_number = false;
        SD_EACH (cell, &search->cells) {
            filled += cell->len > 0;
            has_number = has_number || is_quantity(*cell);
            enum sd_decimal_mark mark = sd_decimal_mark_in(*cell);
            uint64_t bit = sd_column_bit((size_t)(cell - search->cells.at));
            layout->point_columns |= mark == SD_DECIMAL_POINT ? bit : 0;
            layout->comma_columns |= mark == SD_DECIMAL_COMMA ? bit : 0;
        }
        layout->rows++;
        layout->numeric_rows += has_number;
        /* One more is allowed for a column of row numbers that has no name. */
        layout->fitting_rows += search->cells.len >= candidate->width &&
                                filled <= candidate->width + (layout->separator != ' ');
    }
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
    if (!a->layout.header_line || !b->layout.header_line)
        return a->layout.header_line;
    bool a_fits = 2 * a->layout.fitting_rows >= a->layout.rows;
    bool b_fits = 2 * b->layout.fitting_rows >= b->layout.rows;
    if (a->layout.separator == ' ')
        return a_fits && a->layout.has_key && !(b_fits && b->layout.has_key);
    if (a->layout.has_key != b->layout.has_key)
        return a->layout.has_key;
    return a_fits != b_fits ? a_fits : a->width > b->width;
}

bool sd_table_find(struct sd_slice head, sd_is_key_column *is_key, struct sd_table_layout *layout)
{
    struct sd_text text = sd_head_text(head);
    struct search search = {{text.at, text.len}, is_key, {0}, {0}};
    struct candidate best = {0};
    for (const char *separator = "\t;,| "; *separator; separator++) {
        struct candidate candidate = {.layout.separator = *separator};
        struct sd_slice body = find_header(&search, &candidate);
        sample_rows(&search, body, &candidate);
        if (is_better(&candidate, &best))
            best = candidate;
    }
    sd_vec_free(&search.cells);
    free(search.unquoted.at);
    free(text.at);
    *layout = best.layout;
    return layout->header_line > 0;
}

bool sd_table_find_column(struct sd_slice head, struct sd_table_layout *layout)
{
    struct sd_text text = sd_head_text(head);
    struct search search = {{text.at, text.len}};
    struct candidate column = {.layout.separator = '\t', .width = 1};
    struct sd_slice rest = search.text, body = {text.at, 0}, line;
    for (int64_t number = 1; number <= TITLE_LINES && sd_take_line(&rest, &line); number++) {
        size_t filled = look_at(&search, line, '\t').filled;
        if (filled == 0 || sd_row_is_filler(&search.cells))
            continue;
        if (is_quantity(search.cells.at[0]) ||
            (column.layout.header_line && sd_same_name(search.cells.at[0], "failed")))
            break;
        bool is_name =
            filled == 1 && !memchr(line.at, ',', line.len) && !memchr(line.at, ';', line.len);
        column.layout.header_line = is_name ? number : 0;
        body = rest;
    }
    sample_rows(&search, body, &column);
    sd_vec_free(&search.cells);
    free(search.unquoted.at);
    free(text.at);
    *layout = column.layout;
    return layout->header_line > 0 && layout->numeric_rows > 0 &&
           layout->fitting_rows == layout->rows;
}
