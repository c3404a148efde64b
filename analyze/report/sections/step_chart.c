/* The steps of one or more runs over time. */
#include <math.h>

#include "analyze/report/sections.h"

enum {
    /* Each side always draws one run, and further ones while it has fewer points than this. */
    MOST_POINTS_OF_A_SIDE = 1000,
    MOST_POINTS_WITH_TIPS = 40,
};

static struct sd_chart *add_chart(struct sd_document *document, const struct sd_step_stats *steps)
{
    char *title = sd_is_step_time(steps->metric, steps->unit)
                      ? sd_strdup("Step time over the run")
                      : sd_format("%s over the run", steps->metric);
    struct sd_chart *chart = sd_add_line_chart(document, title);
    free(title);
    chart->x = (struct sd_axis){sd_strdup("step"), .is_whole = true};
    chart->y.unit = steps->unit;
    if (steps->points.len && steps->points.at[0].step < steps->first) {
        chart->band_low = (double)steps->points.at[0].step;
        chart->band_high = (double)steps->first - 0.5;
        chart->caption =
            sd_strdup("Each line is one run. The shaded steps are warm-up: they are not "
                      "scored, and may lie beyond the scale.");
    }
    return chart;
}

static void plot_run(struct sd_chart *chart, const struct sd_summary *run, size_t style)
{
    const struct sd_step_stats *steps = &run->steps;
    struct sd_plotted *series = sd_plot(chart, run->path);
    series->style = style;
    SD_EACH (point, &steps->points) {
        char *tip = steps->points.len > MOST_POINTS_WITH_TIPS
                        ? NULL
                        : sd_format("step %s: %s", sd_ordinal(point->step).text,
                                    sd_score(point->value, steps->unit).text);
        bool is_unscored = point->step < steps->first || point->step > steps->last;
        sd_push(&series->marks,
                (struct sd_mark){(double)point->step, point->value, is_unscored, tip});
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (summary->steps.points.len < 2)
        return;
    plot_run(add_chart(document, &summary->steps), summary, 0);
    sd_last(&document->blocks)->starts_section = true;
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if (isnan(diff->change_pct) || diff->base->steps.points.len < 2)
        return;
    struct sd_chart *chart = add_chart(document, &diff->base->steps);
    for (size_t side = 0; side < 2; side++) {
        sd_push(&chart->legend, sd_printable(side ? sides->new : sides->base));
        const struct sd_summary *const *runs = sides->drawn[side];
        if (!runs[0])
            plot_run(chart, side ? diff->new : diff->base, side);
        for (size_t i = 0, points = 0;
             i < SD_MOST_DRAWN_RUNS && runs[i] && points < MOST_POINTS_OF_A_SIDE; i++) {
            plot_run(chart, runs[i], side);
            points += runs[i]->steps.points.len;
        }
    }
}

const struct sd_section sd_step_chart_section = {
    .summary_page = show_summary,
    .change_page = show_change,
    .is_chart = true,
};
