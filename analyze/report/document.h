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
    SD_COLUMN_CODE,   /* a kernel's name, whose middle is cut out instead */
    SD_COLUMN_NUMBER, /* aligned to the right, with the units in line */
};

struct sd_column {
    char *title;
    enum sd_column_kind kind;
    bool is_minor; /* left out by --brief, and on a phone */
    bool is_key;   /* a phone shows it above its row's chart, and the other columns below that */
};

struct sd_field {
    char *text;
    enum sd_tone tone;
};

struct sd_chart;

/* A table, filled row by row. A column with nothing in it but "" and "-" is not shown. */
struct sd_grid {
    SD_VEC(struct sd_column) columns;
    SD_VEC(struct sd_field) fields;
    size_t rows_left_out;   /* that a note after it counts */
    struct sd_chart *chart; /* HTML draws its series beside the rows, one each; or NULL */
};

enum sd_block_kind {
    SD_BLOCK_ANSWER, /* a label that stands out, then a sentence */
    SD_BLOCK_HEADING,
    SD_BLOCK_FOLD, /* a heading whose part, up to the next heading or fold, HTML can collapse */
    SD_BLOCK_SUBHEADING, /* of one table */
    SD_BLOCK_SENTENCES,
    SD_BLOCK_ITEM,    /* of a list */
    SD_BLOCK_NOTE,    /* small print */
    SD_BLOCK_COMMAND, /* to be pasted into a shell, so it is never wrapped or cut */
    SD_BLOCK_GRID,
    SD_BLOCK_CHART, /* of lines; only HTML shows it */
};

/* The formats that show a block. Each format also shows the blocks of the values before its own. */
enum sd_reach {
    SD_IN_MARKDOWN,
    SD_IN_TEXT,
    SD_IN_HTML,
    SD_IN_NO_FORMAT,
};

/* How much a block matters to --brief, which takes the most important blocks that fit. */
enum sd_importance {
    SD_NOT_IN_BRIEF,
    SD_OPTIONAL,  /* a table is then given whole or not at all; only one table may be in a brief */
    SD_IMPORTANT, /* a table is then shortened by rows */
    SD_ESSENTIAL, /* at most five blocks; they may be shortened, but are never left out */
};

struct sd_block {
    enum sd_block_kind kind;
    enum sd_tone tone;
    enum sd_reach reach;
    enum sd_importance importance;
    bool starts_closed;  /* of a fold */
    bool starts_section; /* a chart whose title is a heading */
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
    enum sd_reach reach; /* that new blocks get */
    bool is_compact;     /* text has no blank lines */
    bool is_unwrapped;   /* text has one line for each block of sentences */
};

SD_PRINTF(3, 4)
void sd_say(struct sd_document *document, enum sd_block_kind kind, const char *format, ...);
/* Adds words to the latest block. */
SD_PRINTF(2, 3) void sd_say_more(struct sd_document *document, const char *format, ...);
/* Begins an essential answer, for sd_say_more to continue. */
SD_PRINTF(3, 4)
void sd_answer(struct sd_document *document, enum sd_tone tone, const char *label_format, ...);
/* Adds a block that only HTML shows. */
void sd_say_in_html(struct sd_document *document, enum sd_block_kind kind, const char *text);
/* Titles the next table, except in Markdown, which is kept short. */
SD_PRINTF(2, 3) void sd_subheading(struct sd_document *document, const char *format, ...);
/* Hides the heading at this place among the blocks from the formats that show nothing after it. */
void sd_hide_if_empty(struct sd_document *document, size_t heading);
/* Sets the importance of the latest block. */
void sd_set_importance(struct sd_document *document, enum sd_importance importance);
/* Keeps new blocks out of the formats before `reach`. Returns the value to restore afterwards. */
enum sd_reach sd_limit_reach(struct sd_document *document, enum sd_reach reach);
/* Whether a format has anything to show of a block. */
bool sd_block_shows(const struct sd_block *block, enum sd_reach format);
/* Returns the number of answers that the document begins with. Its warnings follow them. */
size_t sd_leading_answers(const struct sd_document *document);
void sd_document_free(struct sd_document *document);

/*
 * Adds a table. `titles` is a list such as "arm|>runs|`kernel", where > marks a column of
 * numbers, ` one of kernel names, a leading ~ a minor one and a leading * a key one. Add titles
 * that hold a user's text with sd_grid_column.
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

static inline bool sd_is_heading(enum sd_block_kind kind)
{
    return kind == SD_BLOCK_HEADING || kind == SD_BLOCK_FOLD || kind == SD_BLOCK_SUBHEADING;
}

void sd_render_text(const struct sd_document *document, bool colour, struct sd_text *out);
void sd_render_markdown(const struct sd_document *document, struct sd_text *out);
void sd_render_html(const struct sd_document *document, struct sd_text *out);

#endif
