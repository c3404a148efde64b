/*
 * A report for people: sentences, tables and charts, in reading order. Everything in it is plain
 * text, copied on the way in; each renderer escapes it for its own format.
 */
#ifndef SD_REPORT_DOCUMENT_H
#define SD_REPORT_DOCUMENT_H

#include "formats/base/error.h"
#include "formats/base/text.h"

/* Colour only ever repeats what the words say. */
enum sd_tone {
    SD_TONE_PLAIN,
    SD_TONE_GOOD,
    SD_TONE_BAD,
    SD_TONE_CAUTION,
};

enum sd_column_kind {
    SD_COLUMN_TEXT,   /* wraps where the page is too narrow */
    SD_COLUMN_CODE,   /* a kernel's name, which loses its middle instead */
    SD_COLUMN_NUMBER, /* set to the right, with units aligned */
};

struct sd_column {
    char *title;
    enum sd_column_kind kind;
};

struct sd_field {
    char *text;
    enum sd_tone tone;
};

/* Filled row by row. A column with nothing in it but "" and "-" is not shown. */
struct sd_grid {
    SD_VEC(struct sd_column) columns;
    SD_VEC(struct sd_field) fields;
};

enum sd_block_kind {
    SD_BLOCK_ANSWER, /* a label that stands out, then a sentence */
    SD_BLOCK_HEADING,
    SD_BLOCK_SENTENCES,
    SD_BLOCK_ITEM, /* of a list */
    SD_BLOCK_NOTE, /* small print */
    SD_BLOCK_GRID,
    SD_BLOCK_CHART, /* shown in HTML alone */
};

struct sd_chart;

struct sd_block {
    enum sd_block_kind kind;
    enum sd_tone tone;
    char *label;
    char *text;
    struct sd_grid *grid;
    struct sd_chart *chart;
};

/* A zeroed one is empty. */
struct sd_document {
    char *title;
    SD_VEC(struct sd_block) blocks;
    /* Text leaves these to standard error; Markdown and HTML travel, so they carry them. */
    const sd_warnings *warnings;
};

SD_PRINTF(3, 4)
void sd_say(struct sd_document *document, enum sd_block_kind kind, const char *format, ...);
/* Adds a sentence to the block before. */
SD_PRINTF(2, 3) void sd_say_more(struct sd_document *document, const char *format, ...);
/* Begins an answer, for sd_say_more to go on with. */
SD_PRINTF(3, 4)
void sd_answer(struct sd_document *document, enum sd_tone tone, const char *label_format, ...);
void sd_document_free(struct sd_document *document);

/*
 * Adds a table. `titles` is a list such as "arm|>runs|`kernel", where > marks a column of
 * numbers and ` one of kernel names. Titles that hold a user's text come by sd_grid_column.
 */
struct sd_grid *sd_add_grid(struct sd_document *document, const char *titles);
void sd_grid_columns(struct sd_grid *grid, const char *titles);
void sd_grid_column(struct sd_grid *grid, enum sd_column_kind kind, const char *title);
/* Adds the next field. NULL shows as "-". */
void sd_put(struct sd_grid *grid, const char *text);
SD_PRINTF(2, 3) void sd_putf(struct sd_grid *grid, const char *format, ...);
void sd_put_toned(struct sd_grid *grid, enum sd_tone tone, const char *text);
/* Leaves the rest of a row empty. */
void sd_end_row(struct sd_grid *grid);

size_t sd_grid_rows(const struct sd_grid *grid);
const struct sd_field *sd_grid_field(const struct sd_grid *grid, size_t row, size_t column);
bool sd_grid_shows(const struct sd_grid *grid, size_t column);

void sd_render_text(const struct sd_document *document, bool colour, struct sd_text *out);
void sd_render_markdown(const struct sd_document *document, struct sd_text *out);
void sd_render_html(const struct sd_document *document, struct sd_text *out);

#endif
