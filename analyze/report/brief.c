/*
 * A brief starts from the least that it may hold. Each further piece is then tried in order of
 * importance, and stays if the rendered text still has few enough lines.
 */
#include "analyze/report/brief.h"

#include "analyze/report/render/width.h"
#include "analyze/report/warnings.h"

enum {
    MOST_LINES = 15,
    /* The widths to which a block's text is cut: about five lines, two lines and half a line. */
    FULL_WIDTH = 480,
    SHORT_WIDTH = 170,
    LEAST_WIDTH = 50,
    WARNING_WIDTH = 280,
    /* These come before the rest of the warnings. */
    FIRST_WARNINGS = 2,
    FIRST_ROWS = 3,
    SMALL_TABLE_ROWS = 6, /* these come before the important sentences */
};

struct selection {
    const struct sd_document *full;
    bool is_markdown, is_unwrapped;
    size_t *widths;              /* of each block's text; 0 if the block is left out */
    const struct sd_grid *table; /* or NULL */
    bool may_shorten_table;
    bool *has_row;
    size_t rows;
    sd_warning_groups groups;
    size_t described;         /* the groups that are given with a message */
    size_t *further_messages; /* of each of those, that are given too */
};

static void copy_sentences(struct sd_document *brief, const struct sd_block *block, size_t width)
{
    if (block->kind == SD_BLOCK_COMMAND) {
        sd_say(brief, SD_BLOCK_COMMAND, "%s", block->text);
        return;
    }
    char *text = sd_truncated(block->text, width);
    sd_say(brief, block->kind == SD_BLOCK_ANSWER ? SD_BLOCK_ANSWER : SD_BLOCK_ITEM, "%s", text);
    free(text);
    sd_last(&brief->blocks)->tone = block->tone;
    sd_last(&brief->blocks)->label = block->label ? sd_abridged(block->label, width) : NULL;
}

static void copy_table(struct sd_document *brief, const struct selection *selection)
{
    const struct sd_grid *table = selection->table;
    struct sd_grid *grid = sd_add_grid(brief, "");
    SD_EACH (column, &table->columns)
        if (!column->is_minor)
            sd_grid_column(grid, column->kind, column->title);
    for (size_t row = 0; row < sd_grid_rows(table); row++) {
        for (size_t column = 0; selection->has_row[row] && column < table->columns.len; column++) {
            const struct sd_field *field = sd_grid_field(table, row, column);
            if (!table->columns.at[column].is_minor)
                sd_put_toned(grid, field->tone, field->text);
        }
    }
    size_t more = sd_grid_rows(table) + table->rows_left_out - selection->rows;
    if (more) {
        sd_putf(grid, "(%zu more)", more);
        sd_end_row(grid);
    }
}

static void begin_warning(struct sd_document *brief)
{
    sd_say(brief, SD_BLOCK_ITEM, "%s", "");
    sd_last(&brief->blocks)->label = sd_strdup(SD_WARNING_LABEL);
    sd_last(&brief->blocks)->tone = SD_TONE_CAUTION;
}

static void copy_warnings(struct sd_document *brief, const struct selection *selection)
{
    for (size_t i = 0; i < selection->described; i++) {
        size_t last = selection->further_messages[i];
        for (size_t place = 0; place <= last; place++) {
            char *text =
                sd_describe_warning(&selection->groups.at[i], place, place == last, WARNING_WIDTH);
            begin_warning(brief);
            sd_say_more(brief, "%s", text);
            free(text);
        }
    }
    if (selection->described == selection->groups.len)
        return;
    char *codes = sd_list_warning_codes(&selection->groups, selection->described);
    begin_warning(brief);
    sd_say_more(brief, "%s%s; see the report without --brief", selection->described ? "also " : "",
                codes);
    free(codes);
}

static struct sd_document compose(const struct selection *selection)
{
    const struct sd_document *full = selection->full;
    struct sd_document brief = {.is_compact = true, .is_unwrapped = selection->is_unwrapped};
    size_t answers = sd_leading_answers(full);
    for (size_t i = 0; i <= full->blocks.len; i++) {
        if (i == answers)
            copy_warnings(&brief, selection);
        if (i < full->blocks.len && selection->widths[i])
            copy_sentences(&brief, &full->blocks.at[i], selection->widths[i]);
        else if (i < full->blocks.len && selection->rows &&
                 full->blocks.at[i].grid == selection->table)
            copy_table(&brief, selection);
    }
    return brief;
}

static bool fits(const struct selection *selection)
{
    struct sd_document brief = compose(selection);
    struct sd_text text = {0};
    if (selection->is_markdown)
        sd_render_markdown(&brief, &text);
    else
        sd_render_text(&brief, false, &text);
    size_t lines = 0;
    for (size_t i = 0; i < text.len; i++)
        lines += text.at[i] == '\n';
    free(text.at);
    sd_document_free(&brief);
    return lines <= MOST_LINES;
}

static bool is_sentences(const struct sd_block *block, enum sd_importance importance)
{
    return block->importance == importance && !block->grid && sd_block_shows(block, SD_IN_TEXT);
}

/* Only a list of hundreds of codes could fail even at the least width. It then gets a long line. */
static void take_essentials(struct selection *selection)
{
    static const size_t widths[] = {SHORT_WIDTH, LEAST_WIDTH};
    for (size_t attempt = 0; attempt < SD_COUNT(widths); attempt++) {
        for (size_t i = 0; i < selection->full->blocks.len; i++)
            if (is_sentences(&selection->full->blocks.at[i], SD_ESSENTIAL))
                selection->widths[i] = widths[attempt];
        if (fits(selection))
            return;
    }
    selection->is_unwrapped = true;
}

/* Adds the blocks of one importance in their order, until one does not fit. */
static void try_sentences(struct selection *selection, enum sd_importance importance)
{
    for (size_t i = 0; i < selection->full->blocks.len; i++) {
        if (!is_sentences(&selection->full->blocks.at[i], importance))
            continue;
        size_t before = selection->widths[i];
        selection->widths[i] = FULL_WIDTH;
        if (!fits(selection)) {
            selection->widths[i] = before;
            return;
        }
    }
}

/* Describing the last groups frees the lines of their list, so a larger number may fit again. */
static void try_warnings(struct selection *selection, size_t most, enum sd_severity mildest)
{
    size_t before = selection->described, wanted = before;
    while (wanted < SD_MIN(most, selection->groups.len) &&
           selection->groups.at[wanted].severity <= mildest)
        wanted++;
    for (selection->described = wanted; selection->described > before; selection->described--)
        if (fits(selection))
            return;
}

/* Gives further messages of the groups that have several, if all of a group's then fit. */
static void try_further_messages(struct selection *selection)
{
    for (size_t i = 0; i < selection->described; i++) {
        size_t further = selection->groups.at[i].messages.len - 1;
        selection->further_messages[i] = further < MOST_LINES ? further : 0;
        if (!fits(selection))
            selection->further_messages[i] = 0;
    }
}

static bool stands_out(const struct sd_grid *table, size_t row)
{
    for (size_t column = 0; column < table->columns.len; column++)
        if (sd_grid_field(table, row, column)->tone != SD_TONE_PLAIN)
            return true;
    return false;
}

/* Tries the first row and the rows that stand out or, with `takes_any`, all rows. */
static void try_rows(struct selection *selection, size_t most, bool takes_any)
{
    size_t count = selection->may_shorten_table ? sd_grid_rows(selection->table) : 0;
    for (size_t row = 0; row < count && selection->rows < most; row++) {
        if (selection->has_row[row] || !(takes_any || !row || stands_out(selection->table, row)))
            continue;
        selection->has_row[row] = true;
        selection->rows++;
        if (!fits(selection)) {
            selection->has_row[row] = false;
            selection->rows--;
            return;
        }
    }
}

static void try_whole_table(struct selection *selection)
{
    if (!selection->table || selection->may_shorten_table)
        return;
    selection->rows = sd_grid_rows(selection->table);
    for (size_t row = 0; row < selection->rows; row++)
        selection->has_row[row] = true;
    if (!fits(selection))
        selection->rows = 0;
}

void sd_make_brief(struct sd_document *document, bool is_markdown)
{
    struct selection selection = {document, is_markdown};
    selection.widths = sd_alloc(document->blocks.len, sizeof *selection.widths);
    selection.groups = sd_group_warnings(document->warnings);
    selection.further_messages = sd_alloc(selection.groups.len, sizeof(size_t));
    enum sd_importance greatest = SD_NOT_IN_BRIEF;
    SD_EACH (block, &document->blocks) {
        if (block->grid && block->importance > greatest) {
            greatest = block->importance;
            selection.table = block->grid;
            selection.may_shorten_table = block->importance != SD_OPTIONAL;
        }
    }
    selection.has_row = sd_alloc(selection.table ? sd_grid_rows(selection.table) : 0, sizeof(bool));

    take_essentials(&selection);
    try_warnings(&selection, FIRST_WARNINGS, SD_BEARS_ON_ANSWER);
    try_sentences(&selection, SD_ESSENTIAL);
    try_rows(&selection, FIRST_ROWS, false);
    try_warnings(&selection, MOST_LINES, SD_BEARS_ON_ANSWER);
    try_rows(&selection, MOST_LINES, false);
    try_rows(&selection, SMALL_TABLE_ROWS, true);
    try_sentences(&selection, SD_IMPORTANT);
    try_rows(&selection, MOST_LINES, true);
    try_further_messages(&selection);
    try_whole_table(&selection);
    try_sentences(&selection, SD_OPTIONAL);
    try_warnings(&selection, MOST_LINES, SD_INCIDENTAL);

    struct sd_document brief = compose(&selection);
    sd_warning_groups_free(&selection.groups);
    free(selection.further_messages);
    free(selection.has_row);
    free(selection.widths);
    sd_document_free(document);
    *document = brief;
}
