/* A document on a terminal, or in a plain file, 100 columns wide. */
#include <ctype.h>
#include <stdint.h>

#include "analyze/report/document.h"
#include "analyze/report/render/width.h"

enum {
    PAGE_WIDTH = 100,
    GAP = 2,
    NARROWEST = 20 /* to which a column of text is squeezed, before its table is split */
};

struct page {
    struct sd_text *out;
    bool colour;
    size_t width; /* of sentences */
};

static const char bold[] = "1", dim[] = "2";

static const char *style_of(enum sd_tone tone)
{
    static const char *const styles[] = {NULL, "1;32", "1;31", "1;33"};
    return styles[tone];
}

static void put(struct page *page, const char *style, struct sd_slice text)
{
    if (page->colour && style && text.len)
        sd_text_printf(page->out, "\033[%sm%.*s\033[0m", style, (int)text.len, text.at);
    else
        sd_text_add(page->out, text.at, text.len);
}

static void pad(struct page *page, size_t width)
{
    sd_text_printf(page->out, "%*s", (int)width, "");
}

static void end_line(struct page *page)
{
    while (page->out->len && page->out->at[page->out->len - 1] == ' ')
        page->out->len--;
    sd_text_puts(page->out, "\n");
}

/* Whether the word at `text` is a unit, such as "ms" or "GB/s", and follows a number. */
static bool is_unit(const char *text)
{
    size_t len = strcspn(text, " ,.;:)");
    return isdigit((unsigned char)text[-2]) && isalpha((unsigned char)*text) && len <= 4;
}

/* Takes the next line off `rest`: up to a space where it can, but never before a unit. */
static struct sd_slice next_line(struct sd_slice *rest, size_t width)
{
    struct sd_slice line = sd_fitting(*rest, width);
    for (size_t len = line.len; line.len < rest->len && len > 1; len--) {
        if (line.at[len] == ' ' && !is_unit(line.at + len + 1)) {
            line.len = len;
            break;
        }
    }
    *rest = sd_slice_trim((struct sd_slice){rest->at + line.len, rest->len - line.len});
    return line;
}

/* The first `lead` bytes are in `lead_style`. Lines after the first are indented. */
static void put_wrapped(struct page *page, const char *text, size_t lead, const char *lead_style,
                        size_t indent)
{
    struct sd_slice rest = sd_slice_of(text);
    for (size_t margin = 0; rest.len; margin = indent) {
        struct sd_slice line = next_line(&rest, page->width - margin);
        size_t styled = SD_MIN(lead - SD_MIN(lead, (size_t)(line.at - text)), line.len);
        pad(page, margin);
        put(page, lead_style, (struct sd_slice){line.at, styled});
        put(page, NULL, (struct sd_slice){line.at + styled, line.len - styled});
        end_line(page);
    }
}

struct column {
    size_t index;
    enum sd_column_kind kind;
    size_t width, unit_width;
    size_t least;         /* the width to which it may be squeezed */
    struct sd_slice rest; /* of the field being printed */
};

typedef SD_VEC(struct column) columns;

/* Returns the width of " ms" in "5.9 ms", or 0 if the text is not a number and a unit. */
static size_t unit_width(const char *text)
{
    const char *space = strchr(text, ' ');
    bool has_unit = space && space > text && isdigit((unsigned char)space[-1]) &&
                    isalpha((unsigned char)space[1]) && !strchr(space + 1, ' ');
    return has_unit ? sd_width(sd_slice_of(space)) : 0;
}

static struct column measure(const struct sd_grid *grid, size_t index)
{
    struct column column = {index, grid->columns.at[index].kind};
    size_t widest = 0;
    for (size_t row = 0; row < sd_grid_rows(grid); row++) {
        const char *text = sd_grid_field(grid, row, index)->text;
        size_t unit = column.kind == SD_COLUMN_NUMBER ? unit_width(text) : 0;
        column.unit_width = SD_MAX(column.unit_width, unit);
        widest = SD_MAX(widest, sd_width(sd_slice_of(text)) - unit);
    }
    size_t title = sd_width(sd_slice_of(grid->columns.at[index].title));
    column.width = SD_MAX(widest + column.unit_width, title);
    column.least = column.kind == SD_COLUMN_NUMBER ? SD_MIN(column.width, (size_t)3 * NARROWEST)
                                                   : SD_MIN(column.width, NARROWEST);
    return column;
}

/* Narrows the widest columns until the table fits. */
static void squeeze(columns *part)
{
    size_t total = 0;
    SD_EACH (column, part) {
        column->width = SD_MIN(column->width, PAGE_WIDTH);
        total += column->width + GAP;
    }
    for (; total > PAGE_WIDTH + GAP; total--) {
        struct column *widest = NULL;
        SD_EACH (column, part)
            if (column->width > column->least && (!widest || column->width > widest->width))
                widest = column;
        if (!widest)
            return;
        widest->width--;
    }
}

/* Prints as much of the field as one line holds. */
static void put_field(struct page *page, struct column *column, const char *style, bool is_title)
{
    size_t unit = column->rest.len && column->kind == SD_COLUMN_NUMBER && !is_title
                      ? unit_width(column->rest.at)
                      : 0;
    struct sd_slice line = next_line(&column->rest, column->width);
    size_t spare = column->width - SD_MIN(column->width, sd_width(line));
    size_t after = column->kind != SD_COLUMN_NUMBER ? spare
                   : is_title                       ? 0
                                                    : SD_MIN(spare, column->unit_width - unit);
    pad(page, spare - after);
    put(page, style, line);
    pad(page, after + GAP);
}

/* Row SIZE_MAX is the titles. */
static void put_row(struct page *page, const struct sd_grid *grid, columns *part, size_t row)
{
    bool is_title = row == SIZE_MAX;
    sd_strings texts = {0};
    SD_EACH (column, part) {
        const char *text = is_title ? grid->columns.at[column->index].title
                                    : sd_grid_field(grid, row, column->index)->text;
        sd_push(&texts, sd_abridged(text, column->kind == SD_COLUMN_CODE ? column->width : 0));
        column->rest = sd_slice_of(*sd_last(&texts));
    }
    for (bool more = true; more;) {
        more = false;
        SD_EACH (column, part) {
            const char *style =
                is_title ? dim : style_of(sd_grid_field(grid, row, column->index)->tone);
            put_field(page, column, style, is_title);
            more |= column->rest.len > 0;
        }
        end_line(page);
    }
    sd_strings_free(&texts);
}

static size_t least_width(const columns *all)
{
    size_t width = 0;
    SD_EACH (column, all)
        width += column->least + GAP;
    return width - GAP;
}

/* Leaves out the first minor column if that alone makes a table fit the page. */
static void drop_minor_column(const struct sd_grid *grid, columns *all)
{
    size_t width = least_width(all);
    for (size_t i = 1; width > PAGE_WIDTH && i < all->len; i++) {
        if (grid->columns.at[all->at[i].index].is_minor &&
            width - all->at[i].least - GAP <= PAGE_WIDTH) {
            memmove(&all->at[i], &all->at[i + 1], (--all->len - i) * sizeof *all->at);
            return;
        }
    }
}

/* A table too wide for the page becomes several, each with the first column. */
static void put_grid(struct page *page, const struct sd_grid *grid)
{
    columns all = {0};
    for (size_t i = 0; i < grid->columns.len; i++)
        if (sd_grid_shows(grid, i))
            sd_push(&all, measure(grid, i));
    drop_minor_column(grid, &all);
    for (size_t next = 1, parts = 0; next < all.len || (all.len && !parts); parts++) {
        columns part = {0};
        sd_push(&part, all.at[0]);
        for (size_t least = all.at[0].least; next < all.len; next++) {
            least += GAP + all.at[next].least;
            if (least > PAGE_WIDTH && part.len > 1)
                break;
            sd_push(&part, all.at[next]);
        }
        squeeze(&part);
        if (parts)
            end_line(page);
        put_row(page, grid, &part, SIZE_MAX);
        for (size_t row = 0; row < sd_grid_rows(grid); row++)
            put_row(page, grid, &part, row);
        sd_vec_free(&part);
    }
    sd_vec_free(&all);
}

static void put_block(struct page *page, const struct sd_block *block)
{
    char *text = NULL;
    switch (block->kind) {
    case SD_BLOCK_ANSWER:
        text = sd_format("%s %s", block->label, block->text);
        put_wrapped(page, text, strlen(block->label), block->tone ? style_of(block->tone) : bold,
                    2);
        break;
    case SD_BLOCK_ITEM:
        text = block->label ? sd_format("%s %s", block->label, block->text)
                            : sd_format("- %s", block->text);
        put_wrapped(page, text, block->label ? strlen(block->label) : 0, style_of(block->tone), 2);
        break;
    case SD_BLOCK_HEADING:
    case SD_BLOCK_FOLD:
    case SD_BLOCK_SUBHEADING:
        put_wrapped(page, block->text, SIZE_MAX, bold, 0);
        break;
    case SD_BLOCK_COMMAND:
        sd_text_printf(page->out, "    %s\n", block->text);
        break;
    case SD_BLOCK_GRID:
        put_grid(page, block->grid);
        break;
    default:
        put_wrapped(page, block->text, SIZE_MAX, block->kind == SD_BLOCK_NOTE ? dim : NULL, 0);
    }
    free(text);
}

static bool runs_on(enum sd_block_kind before, enum sd_block_kind kind)
{
    if (sd_is_heading(before) || kind == SD_BLOCK_COMMAND ||
        (before == SD_BLOCK_GRID && kind == SD_BLOCK_NOTE))
        return true;
    return before == kind && kind != SD_BLOCK_GRID;
}

void sd_render_text(const struct sd_document *document, bool colour, struct sd_text *out)
{
    struct page page = {out, colour, document->is_unwrapped ? SIZE_MAX : PAGE_WIDTH};
    const struct sd_block *before = NULL;
    SD_EACH (block, &document->blocks) {
        if (!sd_block_shows(block, SD_IN_TEXT))
            continue;
        /* A note stands apart if it ends the report, or follows a heading that only HTML shows. */
        bool stands_apart = before && block->kind == SD_BLOCK_NOTE &&
                            (block == sd_last(&document->blocks) ||
                             (block - 1 != before && block[-1].kind == SD_BLOCK_HEADING));
        if (before && !document->is_compact &&
            (stands_apart || !runs_on(before->kind, block->kind)))
            end_line(&page);
        put_block(&page, block);
        before = block;
    }
}
