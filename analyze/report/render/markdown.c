/* A document as GitHub's Markdown, to paste into a pull request or a comment. */
#include <ctype.h>
#include <stdint.h>

#include "analyze/report/document.h"
#include "analyze/report/warnings.h"

enum {
    MOST_MESSAGES_OF_A_CODE = 3
};

static bool is_word(char character)
{
    return isalnum((unsigned char)character);
}

/* Whether text that begins a line would begin a list: "- x", "+ x" or "1. x". */
static bool marks_list(const char *start, const char *at)
{
    if (at[1] != ' ' && at[1] != '\0' && at[1] != '-')
        return false;
    if (*at == '-' || *at == '+')
        return at == start && at[1];
    return (*at == '.' || *at == ')') && at > start && start + strspn(start, "0123456789") == at;
}

static bool marks_link(const char *start, const char *at)
{
    return sd_starts_with(at, "://") ||
           (*at == '.' && at - start >= 3 && sd_starts_with(at - 3, "www"));
}

static void put_escaped(struct sd_text *out, const char *text)
{
    text += strspn(text, " ");
    for (const char *at = text; *at; at++) {
        bool within_word = at > text && is_word(at[-1]) && is_word(at[1]);
        if (*at == '<' || *at == '>' || *at == '&') {
            sd_text_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
            continue;
        }
        if (strchr("\\`*[]|~$#@", *at) || (*at == '_' && !within_word) || marks_list(text, at) ||
            marks_link(text, at))
            sd_text_puts(out, "\\");
        sd_text_add(out, at, 1);
    }
}

static void put_strong(struct sd_text *out, const char *text)
{
    sd_text_puts(out, "**");
    put_escaped(out, text);
    sd_text_puts(out, "**");
}

static void put_titles(struct sd_text *out, const struct sd_grid *grid)
{
    struct sd_text rule = {0};
    for (size_t column = 0; column < grid->columns.len; column++) {
        if (!sd_grid_shows(grid, column))
            continue;
        sd_text_puts(out, "| ");
        put_escaped(out, grid->columns.at[column].title);
        sd_text_puts(out, " ");
        sd_text_puts(&rule, grid->columns.at[column].kind == SD_COLUMN_NUMBER ? "|--:" : "|:--");
    }
    sd_text_printf(out, "|\n%s|\n", rule.at);
    free(rule.at);
}

static void put_grid(struct sd_text *out, const struct sd_grid *grid)
{
    put_titles(out, grid);
    for (size_t row = 0; row < sd_grid_rows(grid); row++) {
        for (size_t column = 0; column < grid->columns.len; column++) {
            if (!sd_grid_shows(grid, column))
                continue;
            const struct sd_field *field = sd_grid_field(grid, row, column);
            sd_text_puts(out, "| ");
            (field->tone ? put_strong : put_escaped)(out, field->text);
            sd_text_puts(out, " ");
        }
        sd_text_puts(out, "|\n");
    }
}

struct page {
    struct sd_text *out;
    bool has_begun, in_list;
};

static void put_block(struct page *page, const struct sd_block *block, bool in_list)
{
    struct sd_text *out = page->out;
    if (page->has_begun && !(in_list && page->in_list))
        sd_text_puts(out, "\n");
    *page = (struct page){out, true, in_list};
    if (block->grid) {
        put_grid(out, block->grid);
        return;
    }
    if (block->kind == SD_BLOCK_COMMAND) {
        /* It is one line that begins with a program's name, so it cannot close the fence. */
        sd_text_printf(out, "```sh\n%s\n```\n", block->text);
        return;
    }
    sd_text_puts(out, sd_is_heading(block->kind) ? "#### " : in_list ? "- " : "");
    if (block->label) {
        put_strong(out, block->label);
        sd_text_puts(out, " ");
    }
    put_escaped(out, block->text);
    sd_text_puts(out, "\n");
}

static void put_warning(struct page *page, char *text)
{
    put_block(page, &(struct sd_block){SD_BLOCK_ITEM, .label = SD_WARNING_LABEL, .text = text},
              true);
    free(text);
}

static void put_warnings(struct page *page, const sd_warnings *warnings)
{
    sd_warning_groups groups = sd_group_warnings(warnings);
    SD_EACH (group, &groups) {
        size_t count = group->messages.len > MOST_MESSAGES_OF_A_CODE ? 1 : group->messages.len;
        for (size_t i = 0; i < count; i++)
            put_warning(page, sd_describe_warning(group, i, i + 1 == count, SIZE_MAX));
    }
    sd_warning_groups_free(&groups);
}

/* An answer that stands alone at the top is a paragraph, and several are a list. */
void sd_render_markdown(const struct sd_document *document, struct sd_text *out)
{
    struct page page = {out};
    size_t answers = sd_leading_answers(document);
    for (size_t i = 0; i < answers; i++)
        put_block(&page, &document->blocks.at[i], answers > 1);
    put_warnings(&page, document->warnings);
    for (size_t i = answers; i < document->blocks.len; i++) {
        const struct sd_block *block = &document->blocks.at[i];
        if (sd_block_shows(block, SD_IN_MARKDOWN))
            put_block(&page, block, block->kind == SD_BLOCK_ITEM || block->kind == SD_BLOCK_ANSWER);
    }
}
