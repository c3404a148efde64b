/* The scored steps of a run, and of the two runs of a diff. */
#include "analyze/report/sections.h"

static void add_summary(cJSON *parent, const struct sd_summary *summary)
{
    const struct sd_step_stats *steps = &summary->steps;
    if (!steps->count) {
        sd_json_add_null(parent, "steps");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "steps");
    sd_json_add_text(json, "metric", steps->metric);
    sd_json_add_text(json, "unit", steps->unit);
    sd_direction_json(json, steps->direction);
    sd_json_add_integer(json, "count", steps->count);
    sd_json_add_integer(json, "first", steps->first);
    sd_json_add_integer(json, "last", steps->last);
    sd_json_add_integer(json, "left_out", steps->left_out);
    sd_json_add_real(json, "score", steps->score);
    sd_json_add_text(json, "scored_by", sd_statistic_name(steps->scored_by));
    sd_json_add_bool(json, "timed_on_gpu", summary->is_paced_by_gpu);
    sd_json_add_bool(json, "inferred", steps->are_inferred);
    sd_json_add_real(json, "median", steps->median);
    sd_json_add_real(json, "mean", steps->mean);
    sd_json_add_real(json, "p90", steps->p90);
    sd_json_add_real(json, "p99", steps->p99);
    sd_json_add_real(json, "mad", steps->mad);
    sd_json_add_real(json, "min", steps->min);
    sd_json_add_real(json, "max", steps->max);
    sd_json_add_real(json, "stdev", steps->stdev);
    sd_json_add_real(json, "median_se", steps->median_se);
    cJSON *points = sd_json_add_list(json, "points");
    SD_EACH (point, &steps->points) {
        cJSON *item = sd_json_add_object(points, NULL);
        sd_json_add_integer(item, "step", point->step);
        sd_json_add_real(item, "value", point->value);
    }
}

static void show_steps(struct sd_document *document, const struct sd_step_stats *steps)
{
    struct sd_scale scale = sd_score_scale(steps->median, steps->unit);
    struct sd_grid *grid =
        sd_add_grid(document, "metric|>steps|>median|~>MAD|>min|>max|>stdev|~>SE of median");
    sd_set_importance(document, SD_OPTIONAL);
    sd_put(grid, steps->metric);
    sd_put(grid, sd_count((double)steps->count).text);
    const double figures[] = {steps->median, steps->mad,   steps->min,
                              steps->max,    steps->stdev, steps->median_se};
    for (size_t i = 0; i < SD_COUNT(figures); i++)
        sd_put(grid, sd_scaled(figures[i], scale).text);
    if (steps->shown.len) {
        sd_say(document, SD_BLOCK_SENTENCES, "Medians over the same steps:");
        sd_set_importance(document, SD_OPTIONAL);
    }
    SD_EACH (shown, &steps->shown)
        sd_say_more(document, "%s %s%s", shown->label, sd_score(shown->median, shown->unit).text,
                    shown == sd_last(&steps->shown) ? "." : ",");
}

static void show_periods(struct sd_document *document, const struct sd_step_stats *steps)
{
    struct sd_scale scale = sd_score_scale(steps->median, steps->unit);
    sd_say(document, SD_BLOCK_HEADING, "Over time");
    struct sd_grid *grid = sd_add_grid(document, ">from step|>to step|>median|>worst|>stalls");
    SD_EACH (period, &steps->periods) {
        sd_put(grid, sd_ordinal(period->first).text);
        sd_put(grid, sd_ordinal(period->last).text);
        sd_put(grid, sd_scaled(period->median, scale).text);
        sd_put(grid, sd_scaled(period->worst, scale).text);
        sd_put(grid, sd_count((double)period->stalls).text);
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (summary->steps.count)
        show_steps(document, &summary->steps);
    if (summary->steps.periods.len)
        show_periods(document, &summary->steps);
}

static void add_change(cJSON *parent, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    if (!diff->base->steps.count || !diff->new->steps.count) {
        sd_json_add_null(parent, "steps");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "steps");
    sd_json_add_pair(json, "score", diff->score);
    sd_json_add_text(json, "scored_by", sd_statistic_name(diff->scored_by));
    sd_json_add_real(json, "change_pct", diff->change_pct);
    sd_json_add_integer(json, "delta_ns", diff->step_delta_ns);
    sd_json_add_integer(json, "residual_ns", diff->residual_ns);
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    const struct sd_summary *const runs[] = {diff->base, diff->new};
    const char *const names[] = {sides->base, sides->new};
    struct sd_grid *grid = sd_add_grid(document, "|run|scored|>median|~>MAD|>ranks");
    sd_set_importance(document, SD_OPTIONAL);
    for (size_t i = 0; i < SD_COUNT(runs); i++) {
        const struct sd_step_stats *steps = &runs[i]->steps;
        struct sd_scale scale = sd_score_scale(steps->median, steps->unit);
        sd_put(grid, names[i]);
        sd_put(grid, runs[i]->path);
        sd_put(grid, steps->count ? sd_step_range(steps->first, steps->last).text : NULL);
        sd_put(grid, steps->count ? sd_scaled(steps->median, scale).text : NULL);
        sd_put(grid, steps->count ? sd_scaled(steps->mad, scale).text : NULL);
        sd_put(grid, runs[i]->gpu.ranks ? sd_count((double)runs[i]->gpu.ranks).text : NULL);
    }
}

const struct sd_section sd_steps_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
    .is_of_single_runs = true,
};
