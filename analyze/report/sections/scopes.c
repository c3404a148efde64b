/* GPU time by the key of --by. */
#include <math.h>

#include "analyze/report/sections.h"

enum {
    MOST_ROWS = 12
};

static cJSON *add_rows(cJSON *parent, const struct sd_breakdown *breakdown)
{
    if (!breakdown) {
        sd_json_add_null(parent, "breakdown");
        return NULL;
    }
    cJSON *json = sd_json_add_object(parent, "breakdown");
    sd_json_add_text(json, "by", sd_key_name(breakdown->by));
    return sd_json_add_list(json, "rows");
}

static bool is_empty(const struct sd_total *row)
{
    return !row->measures[SD_MEASURE_COUNT] && !row->measures[SD_MEASURE_IDLE];
}

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    const struct sd_totals *totals = sd_summary_totals(summary, SD_ROLE_SCOPES);
    cJSON *list = add_rows(json, totals ? totals->breakdown : NULL);
    for (size_t i = 0; totals && i < totals->rows.len; i++) {
        const struct sd_total *row = &totals->rows.at[i];
        if (is_empty(row))
            continue;
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "name", row->name);
        sd_json_add_integer(item, "kernels", row->measures[SD_MEASURE_COUNT]);
        sd_json_add_integer(item, "kernel_ns", row->measures[SD_MEASURE_TIME]);
        sd_json_add_integer(item, "idle_ns", row->measures[SD_MEASURE_IDLE]);
    }
}

static struct sd_grid *add_grid(struct sd_document *document, const struct sd_breakdown *breakdown,
                                const char *titles)
{
    struct sd_grid *grid = sd_add_grid(document, "");
    sd_grid_column(grid, SD_COLUMN_CODE, breakdown->noun);
    sd_grid_columns(grid, titles);
    return grid;
}

static void put_name(struct sd_grid *grid, const struct sd_breakdown *breakdown, const char *name)
{
    if (name)
        sd_put(grid, name);
    else
        sd_putf(grid, "(outside any %s)", breakdown->noun);
}

static void say_more_rows(struct sd_document *document, struct sd_grid *grid, size_t count)
{
    grid->rows_left_out = count - SD_MIN(count, MOST_ROWS);
    if (grid->rows_left_out)
        sd_say(document, SD_BLOCK_NOTE, "And %s more, each smaller.",
               sd_count((double)grid->rows_left_out).text);
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    const struct sd_totals *totals = sd_summary_totals(summary, SD_ROLE_SCOPES);
    if (!totals)
        return;
    sd_say(document, SD_BLOCK_HEADING, "By %s, %s", totals->breakdown->noun, sd_basis_of(summary));
    const int64_t *first = totals->rows.at->measures;
    struct sd_scale scale = sd_time_scale(
        sd_per_rank_step(summary, SD_MAX(first[SD_MEASURE_TIME], first[SD_MEASURE_IDLE])));
    struct sd_grid *grid =
        add_grid(document, totals->breakdown, ">kernels|>kernel time|>idle before them");
    sd_set_importance(document, SD_IMPORTANT);
    size_t count = 0;
    SD_EACH (row, &totals->rows) {
        if (is_empty(row) || ++count > MOST_ROWS)
            continue;
        put_name(grid, totals->breakdown, row->name);
        sd_put(grid, sd_count(sd_per_rank_step(summary, row->measures[SD_MEASURE_COUNT])).text);
        for (size_t i = SD_MEASURE_TIME; i <= SD_MEASURE_IDLE; i++)
            sd_put(grid, sd_scaled(sd_per_rank_step(summary, row->measures[i]), scale).text);
    }
    say_more_rows(document, grid, count);
}

static bool is_absent(const struct sd_total_change *row)
{
    const struct sd_pair count = row->measures[SD_MEASURE_COUNT],
                         idle = row->measures[SD_MEASURE_IDLE];
    return count.base + count.new == 0 && idle.base + idle.new < 0.5 && !row->delta_ns;
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    const struct sd_breakdown_change *change = sd_diff_breakdown(diff, SD_ROLE_SCOPES);
    cJSON *list = add_rows(json, change ? change->breakdown : NULL);
    for (size_t i = 0; change && i < change->rows.len; i++) {
        const struct sd_total_change *row = &change->rows.at[i];
        if (is_absent(row))
            continue;
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "name", row->name);
        sd_json_add_integer(item, "delta_ns", row->delta_ns);
        sd_json_add_integer(item, "kernel_delta_ns", row->delta_ns - row->idle_delta_ns);
        sd_json_add_integer(item, "idle_delta_ns", row->idle_delta_ns);
    }
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    const struct sd_breakdown_change *change = sd_diff_breakdown(diff, SD_ROLE_SCOPES);
    if (!change)
        return;
    sd_subheading(document, "By %s", change->breakdown->noun);
    struct sd_scale scale = sd_time_scale(fabs((double)change->rows.at->delta_ns));
    struct sd_grid *grid = add_grid(document, change->breakdown,
                                    ">kernels|>change|>in kernel time|>in idle before them");
    sd_set_importance(document, sides->are_single_runs ? SD_IMPORTANT : SD_NOT_IN_BRIEF);
    size_t count = 0;
    SD_EACH (row, &change->rows) {
        if (is_absent(row) || ++count > MOST_ROWS)
            continue;
        put_name(grid, change->breakdown, row->name);
        sd_put_counts(grid, row->measures[SD_MEASURE_COUNT]);
        const int64_t deltas[] = {row->delta_ns, row->delta_ns - row->idle_delta_ns,
                                  row->idle_delta_ns};
        for (size_t i = 0; i < SD_COUNT(deltas); i++)
            sd_put(grid, sd_scaled_change((double)deltas[i], scale).text);
    }
    say_more_rows(document, grid, count);
}

const struct sd_section sd_scopes_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
