/* The charts of a verdict: each run and interval beside its row, and latency by message size. */
#include <math.h>

#include "analyze/report/pages/verdict.h"

enum {
    MOST_ROWS_WITH_DOTS = 200 /* which keeps the page small */
};

struct sd_chart *sd_chart_intervals(struct sd_grid *grid, const struct sd_verdict *verdict,
                                    const struct sd_comparison *first)
{
    bool is_speed = sd_rise_in(first) != SD_RISE_IS_NO_SPEED;
    const char *good = is_speed ? "faster" : "better", *bad = is_speed ? "slower" : "worse";
    struct sd_chart *chart =
        sd_chart_rows(grid, SD_CHART_DOTS,
                      (struct sd_axis){.unit = "%",
                                       .is_change = true,
                                       .below_zero = first->higher_is_better ? bad : good,
                                       .above_zero = first->higher_is_better ? good : bad});
    if (verdict->rule == SD_RULE_SPREAD) {
        chart->band_high = isnan(verdict->control_spread_pct) ? 0 : verdict->control_spread_pct;
        chart->caption = sd_format(
            "A diamond is the change, and a dot is one run (hollow if it is an outlier).%s",
            chart->band_high > 0 ? " The band is the control's spread, each way." : "");
    } else {
        chart->band_high = verdict->margin_pct;
        chart->caption =
            sd_format("A diamond is the change, with its %s. A dot is one %s. The band is the "
                      "margin of %g%%.",
                      sd_interval_title(verdict).text,
                      verdict->is_of_this_run ? "round" : "run (hollow if it is an outlier)",
                      verdict->margin_pct);
    }
    chart->band_low = -chart->band_high;
    return chart;
}

static void plot_runs(struct sd_plotted *row, const sd_run_scores *scores, const char *unit)
{
    SD_EACH (score, scores)
        sd_push(&row->marks,
                (struct sd_mark){score->change_pct, 0, score->set_aside,
                                 sd_format("%s: %s", score->run->label,
                                           sd_score(score->measurement->value, unit).text)});
}

void sd_plot_control(struct sd_chart *chart, const struct sd_verdict *verdict)
{
    struct sd_plotted *row = sd_plot(chart, "");
    SD_EACH (comparison, &verdict->comparisons)
        if (!row->marks.len && !verdict->design.in_run)
            plot_runs(row, &comparison->scores[SD_CONTROL], comparison->unit);
}

void sd_plot_comparison(struct sd_chart *chart, const struct sd_verdict *verdict,
                        const struct sd_comparison *comparison)
{
    const struct sd_arm *arm = &verdict->arms.at[comparison->arm];
    struct sd_plotted *row = sd_plot(chart, "");
    row->tone = verdict->has_cells ? sd_result_tone(comparison->result) : sd_arm_tone(arm);
    row->value = comparison->change_pct;
    if (verdict->rule != SD_RULE_SPREAD) {
        row->low = comparison->interval_pct.low;
        row->high = comparison->interval_pct.high;
    }
    if (verdict->comparisons.len > MOST_ROWS_WITH_DOTS)
        return;
    if (verdict->is_of_this_run)
        SD_EACH (change, &comparison->round_changes_pct)
            sd_push(&row->marks, (struct sd_mark){*change});
    else
        plot_runs(row, &comparison->scores[SD_TREATED], comparison->unit);
}

static double size_of(const struct sd_comparison *comparison)
{
    const char *cell = comparison->cell;
    return cell && sd_starts_with(cell, "size=") ? strtod(cell + strlen("size="), NULL) : NAN;
}

static void plot_sizes(struct sd_chart *chart, const struct sd_verdict *verdict,
                       const struct sd_arm *arm, bool control)
{
    const char *name = control ? verdict->arms.at[SD_CONTROL_ARM].name : arm->name;
    struct sd_plotted *line = sd_plot(chart, name);
    line->style = chart->legend.len;
    sd_push(&chart->legend, sd_printable(name));
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *cell = &verdict->comparisons.at[arm->first_comparison + i];
        double score = control ? cell->control_score : cell->score;
        if (size_of(cell) > 0)
            sd_push(&line->marks, (struct sd_mark){size_of(cell), score, false,
                                                   sd_format("%s: %s", sd_size(size_of(cell)).text,
                                                             sd_score(score, cell->unit).text)});
    }
}

void sd_chart_sizes(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking)
{
    struct sd_chart *chart = NULL;
    for (size_t i = 0; i < SD_MIN(ranking->len, SD_CHART_STYLES - 1); i++) {
        const struct sd_arm *arm = ranking->at[i];
        const struct sd_comparison *first = &verdict->comparisons.at[arm->first_comparison];
        if (arm->comparison_count < 2 || isnan(size_of(first)))
            continue;
        if (!chart) {
            chart = sd_add_line_chart(document, sd_same(first->unit, "s") ? "Latency by size"
                                                                          : first->metric);
            sd_last(&document->blocks)->starts_section = true;
            chart->x = (struct sd_axis){sd_strdup("size"), .logarithmic = true, .is_bytes = true};
            chart->y = (struct sd_axis){.unit = first->unit, .logarithmic = true};
            plot_sizes(chart, verdict, arm, true);
        }
        plot_sizes(chart, verdict, arm, false);
    }
}
