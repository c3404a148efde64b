/* A document as one HTML file, which has no script and loads nothing. */
#include "analyze/report/render/markup.h"
#include "analyze/report/render/style.h"
#include "analyze/report/render/svg.h"
#include "analyze/report/warnings.h"

enum {
    /* More would push the table of arms off the first screen. The others are one click away. */
    MOST_OPEN_WARNINGS = 4,
    OPEN_WARNING_WIDTH = 200,
    MOST_MESSAGES_OF_A_CODE = 50,
    LONG_FIELD = 32,
};

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

static bool is_secondary(const struct sd_grid *grid, size_t column)
{
    bool has_key = false;
    SD_EACH (other, &grid->columns)
        has_key |= other->is_key;
    return has_key && column > 0 && !grid->columns.at[column].is_key;
}

static struct sd_figure column_class(const struct sd_grid *grid, size_t number, const char *text)
{
    const struct sd_column *column = &grid->columns.at[number];
    const char *kind = column->kind == SD_COLUMN_NUMBER ? "number"
                       : column->kind == SD_COLUMN_CODE ? "code"
                       : strlen(text) > LONG_FIELD      ? "long"
                                                        : "";
    return sd_figure("%s%s", kind,
                     column->is_minor             ? " minor"
                     : is_secondary(grid, number) ? " secondary"
                                                  : "");
}

/* A secondary field carries its column's title, which a phone shows beside it. */
static void put_field(struct sd_text *out, const struct sd_grid *grid, size_t row, size_t column)
{
    const struct sd_field *field = sd_grid_field(grid, row, column);
    sd_text_printf(out, "<td class=\"%s", column_class(grid, column, field->text).text);
    if (is_secondary(grid, column) && *field->text && !sd_same(field->text, "-")) {
        sd_text_puts(out, "\" data-title=\"");
        sd_markup_text(out, grid->columns.at[column].title);
    }
    sd_text_puts(out, "\">");
    if (field->tone)
        sd_markup_element(out, "strong", sd_tone_class(field->tone), field->text);
    else
        sd_markup_text(out, field->text);
    sd_text_puts(out, "</td>");
}

static void put_row(struct sd_text *out, const struct sd_grid *grid, const bool *shown, size_t row,
                    const struct sd_row_canvas *canvas)
{
    bool is_plotted = grid->chart && row < grid->chart->series.len;
    bool starts_group = is_plotted && grid->chart->series.at[row].starts_group;
    sd_text_puts(out, starts_group ? "<tr class=\"group\">" : "<tr>");
    for (size_t column = 0; column < grid->columns.len; column++)
        if (shown[column])
            put_field(out, grid, row, column);
    if (is_plotted) {
        sd_text_puts(out, "<td class=\"plot\">");
        sd_draw_row(canvas, row, out);
        sd_text_puts(out, "</td>");
    }
    sd_text_puts(out, "</tr>\n");
}

static void put_caption(struct sd_text *out, const struct sd_chart *chart)
{
    if (chart->caption)
        sd_markup_element(out, "p", "note", chart->caption);
}

static void put_grid(struct sd_text *out, const struct sd_grid *grid)
{
    bool *shown = sd_alloc(grid->columns.len, sizeof *shown);
    for (size_t column = 0; column < grid->columns.len; column++)
        shown[column] = sd_grid_shows(grid, column);
    sd_text_printf(out, "<div class=\"scroll\"><table%s>\n<thead><tr>",
                   grid->chart ? " class=\"plotted\"" : "");
    for (size_t column = 0; column < grid->columns.len; column++)
        if (shown[column])
            sd_markup_element(out, "th", column_class(grid, column, "").text,
                              grid->columns.at[column].title);
    struct sd_row_canvas canvas = {0};
    if (grid->chart) {
        sd_text_puts(out, "<th class=\"plot\">");
        canvas = sd_draw_row_axis(grid->chart, out);
        sd_text_puts(out, "</th>");
    }
    sd_text_puts(out, "</tr></thead>\n<tbody>\n");
    for (size_t row = 0; row < sd_grid_rows(grid); row++)
        put_row(out, grid, shown, row, &canvas);
    free(shown);
    sd_text_puts(out, "</tbody></table></div>");
    if (grid->chart) {
        sd_draw_legend(grid->chart, out);
        put_caption(out, grid->chart);
    }
}

static void put_chart(struct sd_text *out, const struct sd_block *block)
{
    sd_text_puts(out, "<figure>");
    sd_markup_element(out, block->starts_section ? "h2" : "h3", "", block->text);
    sd_draw_legend(block->chart, out);
    sd_draw_lines(block->chart, block->text, out);
    put_caption(out, block->chart);
    sd_text_puts(out, "</figure>");
}

static void put_answer(struct sd_text *out, const struct sd_block *block, bool is_leading)
{
    sd_text_printf(out, "<p class=\"answer %s%s\">", sd_tone_class(block->tone),
                   is_leading ? " leading" : "");
    sd_markup_element(out, "strong", "", block->label);
    sd_text_puts(out, " ");
    sd_markup_text(out, block->text);
    sd_text_puts(out, "</p>");
}

static void put_block(struct sd_text *out, const struct sd_block *block)
{
    switch (block->kind) {
    case SD_BLOCK_ANSWER:
        put_answer(out, block, false);
        break;
    case SD_BLOCK_HEADING:
        sd_markup_element(out, "h2", "", block->text);
        break;
    case SD_BLOCK_FOLD:
        sd_text_printf(out, "<details class=\"fold\"%s><summary>",
                       block->starts_closed ? "" : " open");
        sd_markup_element(out, "h2", "", block->text);
        sd_text_puts(out, "</summary>");
        break;
    case SD_BLOCK_SUBHEADING:
        sd_markup_element(out, "h3", "", block->text);
        break;
    case SD_BLOCK_ITEM:
        sd_markup_element(out, "li", "", block->text);
        break;
    case SD_BLOCK_COMMAND:
        sd_markup_element(out, "pre", "", block->text);
        break;
    case SD_BLOCK_GRID:
        put_grid(out, block->grid);
        break;
    case SD_BLOCK_CHART:
        put_chart(out, block);
        break;
    default:
        sd_markup_element(out, "p", block->kind == SD_BLOCK_NOTE ? "note" : "", block->text);
    }
    sd_text_puts(out, "\n");
}

static void put_all_warnings(struct sd_text *out, const sd_warning_groups *groups, size_t shown)
{
    char *codes = sd_list_warning_codes(groups, shown);
    sd_text_printf(out, "<details><summary>%s",
                   *codes ? "More warnings: " : "All warnings in full");
    sd_markup_text(out, codes);
    free(codes);
    sd_text_puts(out, "</summary><ul>\n");
    SD_EACH (group, groups) {
        for (size_t i = 0; i < SD_MIN(group->messages.len, MOST_MESSAGES_OF_A_CODE); i++)
            sd_markup_element(out, "li", "", group->messages.at[i]);
        if (group->messages.len > MOST_MESSAGES_OF_A_CODE)
            sd_text_printf(out, "<li>The JSON report has %zu more like these.</li>",
                           group->messages.len - MOST_MESSAGES_OF_A_CODE);
    }
    sd_text_puts(out, "</ul></details>");
}

static void put_warnings(struct sd_text *out, const sd_warnings *warnings)
{
    if (!warnings || !warnings->len)
        return;
    sd_warning_groups groups = sd_group_warnings(warnings);
    size_t shown = SD_MIN(groups.len, MOST_OPEN_WARNINGS);
    bool has_more = warnings->len > shown;
    sd_text_puts(out, "<div class=\"warnings\">");
    for (size_t i = 0; i < shown; i++) {
        char *text = sd_describe_warning(&groups.at[i], 0, true, OPEN_WARNING_WIDTH);
        has_more |= strlen(groups.at[i].messages.at[0]) > OPEN_WARNING_WIDTH;
        sd_text_puts(out, "<p><strong>" SD_WARNING_LABEL "</strong> ");
        sd_markup_text(out, text);
        sd_text_puts(out, "</p>\n");
        free(text);
    }
    if (has_more)
        put_all_warnings(out, &groups, shown);
    sd_text_puts(out, "</div>\n");
    sd_warning_groups_free(&groups);
}

static void put_blocks(struct sd_text *out, const struct sd_document *document, size_t first)
{
    bool in_list = false, in_fold = false;
    for (size_t i = first; i < document->blocks.len; i++) {
        const struct sd_block *block = &document->blocks.at[i];
        if (!sd_block_shows(block, SD_IN_HTML))
            continue;
        if (in_list != (block->kind == SD_BLOCK_ITEM)) {
            in_list = !in_list;
            sd_text_puts(out, in_list ? "<ul>\n" : "</ul>\n");
        }
        if (block->kind == SD_BLOCK_HEADING || block->kind == SD_BLOCK_FOLD ||
            block->starts_section) {
            sd_text_puts(out, in_fold ? "</details>\n" : "");
            in_fold = block->kind == SD_BLOCK_FOLD;
        }
        put_block(out, block);
    }
    sd_text_printf(out, "%s%s", in_list ? "</ul>\n" : "", in_fold ? "</details>\n" : "");
}

void sd_render_html(const struct sd_document *document, struct sd_text *out)
{
    const char *title = document->title ? document->title : "stepdiff";
    sd_text_puts(out, HEAD);
    sd_markup_element(out, "title", "", title);
    sd_text_puts(out, "\n<style>\n");
    sd_add_style_sheet(out);
    sd_text_puts(out, "</style>\n</head>\n<body>\n");
    sd_draw_definitions(out);
    sd_text_puts(out, "<main>\n");
    sd_markup_element(out, "h1", "", title);
    size_t answers = sd_leading_answers(document);
    for (size_t i = 0; i < answers; i++)
        put_answer(out, &document->blocks.at[i], true);
    put_warnings(out, document->warnings);
    put_blocks(out, document, answers);
    sd_text_puts(out, "<footer>stepdiff " SD_VERSION "</footer>\n</main>\n</body>\n</html>\n");
}
