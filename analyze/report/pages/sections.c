#include "analyze/report/pages/sections.h"

#include <math.h>

const char *sd_part_title(enum sd_part part)
{
    return part == SD_PART_EXPOSED_COMM ? "exposed communication" : sd_part_name(part);
}

const char *sd_memory_title(enum sd_memory_figure figure)
{
    static const char *const titles[SD_MEMORY_FIGURES] = {
        "in use by the allocator", "reserved by the allocator", "taken from the driver",
        "in use on the device"};
    return titles[figure];
}

bool sd_is_step_time(const char *metric, const char *unit)
{
    return !metric || (sd_same(unit, "s") && sd_names_step_time(metric));
}

const char *sd_metric_title(const char *metric, const char *unit)
{
    return sd_is_step_time(metric, unit) ? "step time" : metric;
}

struct sd_figure sd_peak_place(const struct sd_memory_peak *peak)
{
    struct sd_figure rank = sd_figure(" on rank %s", sd_ordinal(peak->rank).text);
    struct sd_figure step = sd_figure(" in step %s", sd_ordinal(peak->step).text);
    return sd_figure("%s%s", peak->rank == SD_UNKNOWN ? "" : rank.text,
                     peak->step == SD_UNKNOWN ? "" : step.text);
}

void sd_say_live_blocks(struct sd_document *document, const struct sd_memory_peak *peak)
{
    size_t shown = SD_MIN(peak->live.len, 4);
    if (shown)
        sd_say_more(document, "Live at that peak:");
    for (size_t i = 0; i < shown; i++)
        sd_say_more(document, "%s x %s%s", sd_count((double)peak->live.at[i].count).text,
                    sd_size((double)peak->live.at[i].bytes_each).text, i + 1 < shown ? "," : ".");
}

/* Returns a rank's host, if the run's ranks are on several. */
static const char *host_of(const struct sd_summary *summary, int64_t number)
{
    const char *host = NULL;
    bool are_spread = false;
    SD_EACH (rank, &summary->ranks) {
        host = rank->rank == number ? rank->host : host;
        are_spread |= !sd_same(rank->host, summary->ranks.at->host);
    }
    return are_spread ? host : NULL;
}

void sd_say_late_rank(struct sd_document *document, const char *whose,
                      const struct sd_summary *summary)
{
    if (!summary->has_late_rank)
        return;
    const struct sd_straggler *late = summary->stragglers.at;
    const char *host = host_of(summary, late->rank);
    sd_say(document, SD_BLOCK_SENTENCES,
           "%s%s%s others wait for rank %s%s%s: it came last in %s calls and cost them %s in all.",
           whose ? whose : "", whose ? ": " : "", whose ? "the" : "The",
           sd_ordinal(late->rank).text, host ? " on " : "", host ? host : "",
           sd_count((double)late->late_calls).text, sd_time((double)late->wait_ns).text);
}

struct sd_chart *sd_add_step_chart(struct sd_document *document, const struct sd_step_stats *steps)
{
    struct sd_chart *chart = sd_add_chart(document, SD_CHART_LINES, "Step by step");
    chart->x = (struct sd_axis){sd_strdup("step"), .is_whole = true};
    chart->y.unit = steps->unit;
    if (steps->points.len && steps->points.at[0].step < steps->first) {
        chart->band_label = "warm-up";
        chart->band_low = (double)steps->points.at[0].step;
        chart->band_high = (double)steps->first - 0.5;
        chart->caption = sd_strdup("Shaded steps are not scored, and may lie beyond the scale.");
    }
    return chart;
}

void sd_plot_steps(struct sd_chart *chart, const char *label, size_t style,
                   const struct sd_step_stats *steps)
{
    struct sd_plotted *series = sd_plot(chart, label);
    series->style = style;
    SD_EACH (point, &steps->points)
        sd_push(&series->marks,
                (struct sd_mark){(double)point->step, point->value,
                                 point->step < steps->first || point->step > steps->last,
                                 sd_format("%s, step %s: %s", series->label,
                                           sd_ordinal(point->step).text,
                                           sd_score(point->value, steps->unit).text)});
}

const char *sd_basis_of(const struct sd_summary *summary)
{
    return summary->gpu.steps ? "per rank and step" : "per rank";
}

struct sd_grid *sd_add_sides_grid(struct sd_document *document, const char *before,
                                  const struct sd_sides *sides, const char *after)
{
    struct sd_grid *grid = sd_add_grid(document, before);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->base);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->new);
    sd_grid_columns(grid, after);
    return grid;
}

void sd_put_both(struct sd_grid *grid, const char *base, const char *new)
{
    if (sd_same(base, new))
        sd_put(grid, base);
    else
        sd_putf(grid, "%s -> %s", base ? base : "-", new ? new : "-");
}

void sd_put_counts(struct sd_grid *grid, struct sd_pair counts)
{
    sd_put_both(grid, sd_count(counts.base).text, sd_count(counts.new).text);
}

void sd_json_add_pair(cJSON *json, const char *name, struct sd_pair pair)
{
    void (*add)(cJSON *, const char *, double) =
        sd_ends_with(name, "_ns") ? sd_json_add_rounded : sd_json_add_real;
    char *base = sd_format("base_%s", name);
    char *new = sd_format("new_%s", name);
    add(json, base, pair.base);
    add(json, new, pair.new);
    free(base);
    free(new);
}

void sd_direction_json(cJSON *json, enum sd_direction direction)
{
    if (direction == SD_DIRECTION_UNKNOWN)
        sd_json_add_null(json, "higher_is_better");
    else
        sd_json_add_bool(json, "higher_is_better", direction == SD_HIGHER_IS_BETTER);
}
