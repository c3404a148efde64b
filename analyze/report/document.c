#include "analyze/report/document.h"

#include "analyze/report/chart.h"

static struct sd_block *add_block(struct sd_document *document, enum sd_block_kind kind)
{
    struct sd_block *block = sd_append(&document->blocks);
    block->kind = kind;
    block->reach = document->reach;
    return block;
}

SD_PRINTF(1, 0) static char *formatted(const char *format, va_list arguments)
{
    struct sd_text text = {0};
    sd_text_vprintf(&text, format, arguments);
    char *printable = sd_printable(text.at);
    free(text.at);
    return printable;
}

void sd_say(struct sd_document *document, enum sd_block_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_block(document, kind)->text = formatted(format, arguments);
    va_end(arguments);
}

void sd_say_more(struct sd_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = formatted(format, arguments);
    va_end(arguments);
    struct sd_block *block = sd_last(&document->blocks);
    bool spaced = *block->text && !strchr(",.:;", *more);
    char *joined = sd_format("%s%s%s", block->text, spaced ? " " : "", more);
    free(block->text);
    free(more);
    block->text = joined;
}

void sd_answer(struct sd_document *document, enum sd_tone tone, const char *label_format, ...)
{
    struct sd_block *block = add_block(document, SD_BLOCK_ANSWER);
    va_list arguments;
    va_start(arguments, label_format);
    block->label = formatted(label_format, arguments);
    va_end(arguments);
    block->tone = tone;
    block->importance = SD_ESSENTIAL;
    block->text = sd_strdup("");
}

void sd_say_in_html(struct sd_document *document, enum sd_block_kind kind, const char *text)
{
    sd_say(document, kind, "%s", text);
    sd_last(&document->blocks)->reach = SD_IN_HTML;
}

void sd_subheading(struct sd_document *document, const char *format, ...)
{
    struct sd_block *block = add_block(document, SD_BLOCK_SUBHEADING);
    va_list arguments;
    va_start(arguments, format);
    block->text = formatted(format, arguments);
    va_end(arguments);
    block->reach = SD_MAX(block->reach, SD_IN_TEXT);
}

void sd_hide_if_empty(struct sd_document *document, size_t heading)
{
    enum sd_reach widest = SD_IN_NO_FORMAT;
    for (size_t i = heading + 1; i < document->blocks.len; i++)
        if (sd_block_shows(&document->blocks.at[i], SD_IN_HTML))
            widest = SD_MIN(widest, document->blocks.at[i].reach);
    document->blocks.at[heading].reach = SD_MAX(document->blocks.at[heading].reach, widest);
}

void sd_set_importance(struct sd_document *document, enum sd_importance importance)
{
    sd_last(&document->blocks)->importance = importance;
}

enum sd_reach sd_limit_reach(struct sd_document *document, enum sd_reach reach)
{
    enum sd_reach before = document->reach;
    document->reach = SD_MAX(before, reach);
    return before;
}

bool sd_block_shows(const struct sd_block *block, enum sd_reach format)
{
    if (block->reach > format)
        return false;
    return block->grid    ? sd_grid_rows(block->grid) > 0
           : block->chart ? block->chart->series.len > 0
                          : block->label || *block->text;
}

size_t sd_leading_answers(const struct sd_document *document)
{
    size_t count = 0;
    while (count < document->blocks.len && document->blocks.at[count].kind == SD_BLOCK_ANSWER)
        count++;
    return count;
}

struct sd_chart *sd_add_line_chart(struct sd_document *document, const char *title)
{
    struct sd_block *block = add_block(document, SD_BLOCK_CHART);
    block->reach = SD_IN_HTML;
    block->text = sd_printable(title);
    block->chart = sd_alloc(1, sizeof *block->chart);
    block->chart->kind = SD_CHART_LINES;
    return block->chart;
}

struct sd_grid *sd_add_grid(struct sd_document *document, const char *titles)
{
    struct sd_grid *grid = sd_alloc(1, sizeof *grid);
    add_block(document, SD_BLOCK_GRID)->grid = grid;
    sd_grid_columns(grid, titles);
    return grid;
}

void sd_grid_columns(struct sd_grid *grid, const char *titles)
{
    while (*titles) {
        bool is_minor = *titles == '~', is_key = *titles == '*';
        titles += is_minor || is_key;
        enum sd_column_kind kind = *titles == '>'   ? SD_COLUMN_NUMBER
                                   : *titles == '`' ? SD_COLUMN_CODE
                                                    : SD_COLUMN_TEXT;
        titles += kind != SD_COLUMN_TEXT;
        struct sd_slice title = {titles, strcspn(titles, "|")};
        sd_push(&grid->columns, (struct sd_column){sd_slice_dup(title), kind, is_minor, is_key});
        titles += title.len + (titles[title.len] == '|');
    }
}

void sd_grid_column(struct sd_grid *grid, enum sd_column_kind kind, const char *title)
{
    sd_push(&grid->columns, (struct sd_column){sd_printable(title), kind});
}

void sd_put_toned(struct sd_grid *grid, enum sd_tone tone, const char *text)
{
    sd_push(&grid->fields, (struct sd_field){sd_printable(text ? text : "-"), tone});
}

void sd_put(struct sd_grid *grid, const char *text)
{
    sd_put_toned(grid, SD_TONE_PLAIN, text);
}

void sd_putf(struct sd_grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sd_push(&grid->fields, (struct sd_field){formatted(format, arguments), SD_TONE_PLAIN});
    va_end(arguments);
}

void sd_end_row(struct sd_grid *grid)
{
    while (grid->fields.len % grid->columns.len)
        sd_put(grid, "");
}

size_t sd_grid_rows(const struct sd_grid *grid)
{
    return grid->fields.len / grid->columns.len;
}

const struct sd_field *sd_grid_field(const struct sd_grid *grid, size_t row, size_t column)
{
    return &grid->fields.at[row * grid->columns.len + column];
}

bool sd_grid_shows(const struct sd_grid *grid, size_t column)
{
    for (size_t row = 0; row < sd_grid_rows(grid); row++) {
        const char *text = sd_grid_field(grid, row, column)->text;
        if (column == 0 || (*text && !sd_same(text, "-")))
            return true;
    }
    return false;
}

static void free_grid(struct sd_grid *grid)
{
    if (!grid)
        return;
    SD_EACH (column, &grid->columns)
        free(column->title);
    SD_EACH (field, &grid->fields)
        free(field->text);
    sd_vec_free(&grid->columns);
    sd_vec_free(&grid->fields);
    sd_chart_free(grid->chart);
    free(grid);
}

void sd_document_free(struct sd_document *document)
{
    SD_EACH (block, &document->blocks) {
        free(block->label);
        free(block->text);
        free_grid(block->grid);
        sd_chart_free(block->chart);
    }
    sd_vec_free(&document->blocks);
    free(document->title);
    *document = (struct sd_document){0};
}
