#include <math.h>

#include "analyze/report/pages/verdict.h"

enum {
    MOST_ROWS = 120,
    MOST_LINES_AN_ARM = 8,
};

static void plot_runs(struct sd_plotted *row, const sd_run_scores *scores, const char *unit)
{
    SD_EACH (score, scores)
        sd_push(&row->marks,
                (struct sd_mark){score->change_pct, 0, score->set_aside,
                                 sd_format("%s: %s", score->run->label,
                                           sd_score(score->measurement->value, unit).text)});
}

static void chart_runs(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_comparison *first = NULL;
    SD_EACH (comparison, &verdict->comparisons)
        first = first || !comparison->scores[SD_TREATED].len ? first : comparison;
    if (!first)
        return;
    struct sd_chart *chart = sd_add_chart(document, SD_CHART_DOTS, "Every run against the control");
    chart->x = (struct sd_axis){.unit = "%", .is_change = true};
    chart->caption = sd_format("A dot is a run, hollow if set aside. A diamond is an arm's "
                               "estimate, with its %s.",
                               sd_interval_title(verdict).text);
    if (!verdict->has_cells) {
        chart->band_label = "controls";
        chart->band_low = first->control_band_pct.low;
        chart->band_high = first->control_band_pct.high;
        plot_runs(sd_plot(chart, verdict->arms.at[0].name), &first->scores[SD_CONTROL],
                  first->unit);
    }
    for (size_t i = 0; i < SD_MIN(verdict->comparisons.len, MOST_ROWS); i++) {
        const struct sd_comparison *comparison = &verdict->comparisons.at[i];
        char *label = sd_format("%s%s%s", comparison->name, comparison->cell ? " " : "",
                                comparison->cell ? comparison->cell : "");
        struct sd_plotted *row = sd_plot(chart, label);
        free(label);
        row->tone = sd_result_tone(comparison->result);
        row->remark = sd_strdup(sd_result_title(comparison->result));
        row->value = comparison->change_pct;
        row->low = comparison->interval_pct.low;
        row->high = comparison->interval_pct.high;
        plot_runs(row, &comparison->scores[SD_TREATED], comparison->unit);
    }
}

static void chart_steps(struct sd_document *document, const struct sd_verdict *verdict)
{
    struct sd_chart *chart = NULL;
    for (size_t i = 0; i < verdict->arms.len; i++) {
        const struct sd_measured_arm *arm = &verdict->measured->arms.at[i];
        size_t style = chart ? chart->legend.len : 0;
        for (size_t j = 0; j < SD_MIN(arm->usable.len, MOST_LINES_AN_ARM); j++) {
            const struct sd_measured_run *run = &verdict->measured->runs.at[arm->usable.at[j]];
            if (!run->summary || !run->summary->steps.count || style == SD_LINE_STYLES)
                continue;
            if (!chart)
                chart = sd_add_step_chart(document, &run->summary->steps);
            if (chart->legend.len == style)
                sd_push(&chart->legend, sd_printable(arm->name));
            sd_plot_steps(chart, run->label, style, &run->summary->steps);
        }
    }
}

static double size_of(const struct sd_comparison *comparison)
{
    const char *cell = comparison->cell;
    return cell && sd_starts_with(cell, "size=") ? strtod(cell + strlen("size="), NULL) : NAN;
}

static void plot_sizes(struct sd_chart *chart, const struct sd_verdict *verdict,
                       const struct sd_arm *arm, bool control)
{
    const char *name = control ? verdict->arms.at[0].name : arm->name;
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

static void chart_sizes(struct sd_document *document, const struct sd_verdict *verdict)
{
    struct sd_chart *chart = NULL;
    for (size_t i = 1; i < SD_MIN(verdict->arms.len, SD_LINE_STYLES); i++) {
        const struct sd_arm *arm = &verdict->arms.at[i];
        const struct sd_comparison *first = &verdict->comparisons.at[arm->first_comparison];
        if (arm->comparison_count < 2 || isnan(size_of(first)))
            continue;
        if (!chart) {
            chart = sd_add_chart(document, SD_CHART_LINES, "Latency by size");
            chart->x = (struct sd_axis){sd_strdup("size"), .logarithmic = true, .is_bytes = true};
            chart->y = (struct sd_axis){.unit = first->unit, .logarithmic = true};
            plot_sizes(chart, verdict, arm, true);
        }
        plot_sizes(chart, verdict, arm, false);
    }
}

static void chart_memory(struct sd_document *document, const struct sd_verdict *verdict)
{
    struct sd_chart *chart = NULL;
    SD_EACH (arm, &verdict->arms) {
        if (arm->peak_bytes == SD_UNKNOWN)
            continue;
        if (!chart) {
            chart = sd_add_chart(document, SD_CHART_BARS, "Peak HBM");
            chart->x.is_bytes = true;
        }
        struct sd_plotted *bar = sd_plot(chart, arm->name);
        sd_push(&bar->marks, (struct sd_mark){(double)arm->peak_bytes});
        bar->remark = sd_strdup(sd_bytes((double)arm->peak_bytes).text);
    }
}

void sd_chart_verdict(struct sd_document *document, const struct sd_verdict *verdict)
{
    chart_sizes(document, verdict);
    chart_runs(document, verdict);
    chart_steps(document, verdict);
    chart_memory(document, verdict);
}
