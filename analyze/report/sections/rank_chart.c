/* Every rank's GPU time in a chart: as bars where the ranks are few, and else as lines. */
#include "analyze/report/sections.h"

enum {
    MOST_RANKS_AS_BARS = 4,
    MOST_POINTS = 512,
};

static void show_bars(struct sd_document *document, const struct sd_summary *const runs[2],
                      const struct sd_sides *sides)
{
    enum sd_reach before = sd_limit_reach(document, SD_IN_HTML);
    sd_say(document, SD_BLOCK_SUBHEADING, "GPU time of each rank");
    struct sd_grid *grid = sd_add_grid(document, "rank");
    sd_grid_column(grid, SD_COLUMN_TEXT, "");
    sd_add_part_legend(sd_chart_rows(grid, SD_CHART_BARS, (struct sd_axis){.unit = "s"}));
    for (size_t i = 0; i < runs[0]->ranks.len; i++) {
        for (size_t side = 0; side < 2; side++) {
            sd_putf(grid, "rank %s", sd_ordinal(runs[side]->ranks.at[i].rank).text);
            sd_put(grid, side ? sides->new : sides->base);
            sd_plot_rank(grid->chart, &runs[side]->ranks.at[i]);
        }
    }
    document->reach = before;
}

/* Plots the sum of some parts, given as bits. Of many ranks, each point is the highest of a few. */
static void plot_line(struct sd_chart *chart, const struct sd_summary *run, unsigned parts,
                      size_t style)
{
    struct sd_plotted *line = sd_plot(chart, run->path);
    line->style = style;
    size_t stride = run->ranks.len / MOST_POINTS + 1;
    for (size_t i = 0; i < run->ranks.len; i++) {
        struct sd_mark mark = {(double)run->ranks.at[i].rank};
        for (enum sd_part part = 0; part < SD_PARTS; part++)
            mark.y += parts >> part & 1 ? sd_rank_step_ns(&run->ranks.at[i], part) / 1e9 : 0;
        sd_plot_highest(line, mark, i % stride == 0);
    }
}

static struct sd_chart *add_chart(struct sd_document *document, const char *title)
{
    struct sd_chart *chart = sd_add_line_chart(document, title);
    chart->x = (struct sd_axis){sd_strdup("rank"), .is_whole = true};
    chart->y.unit = "s";
    return chart;
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (summary->ranks.len <= SD_MOST_SHOWN_ROWS)
        return;
    struct sd_chart *chart = add_chart(document, "All ranks");
    sd_add_part_legend(chart);
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        plot_line(chart, summary, 1U << part, sd_part_style(part));
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    const struct sd_summary *const runs[] = {sd_typical_run(diff, sides, 0),
                                             sd_typical_run(diff, sides, 1)};
    if (runs[0]->ranks.len < 2 || runs[0]->ranks.len != runs[1]->ranks.len)
        return;
    if (runs[0]->ranks.len <= MOST_RANKS_AS_BARS) {
        show_bars(document, runs, sides);
        return;
    }
    struct sd_chart *chart = add_chart(document, "Compute and idle time of each rank");
    chart->caption = sd_strdup("A rank that stands above the others holds them up, since they wait "
                               "for it in their collectives.");
    for (size_t side = 0; side < 2; side++) {
        sd_push(&chart->legend, sd_printable(side ? sides->new : sides->base));
        plot_line(chart, runs[side], 1U << SD_PART_COMPUTE | 1U << SD_PART_IDLE, side);
    }
}

const struct sd_section sd_rank_chart_section = {
    .summary_page = show_summary,
    .change_page = show_change,
    .is_chart = true,
};
