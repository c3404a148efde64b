#include "analyze/report/pages/sections.h"

#include <math.h>

const char *sd_part_title(enum sd_part part)
{
    return part == SD_PART_EXPOSED_COMM ? "exposed communication" : sd_part_name(part);
}

const char *sd_cause_title(enum sd_cause cause)
{
    static const char *const titles[SD_CAUSES] = {
        [SD_CAUSE_GC] = "garbage collection",  [SD_CAUSE_COMPILE] = "compilation",
        [SD_CAUSE_CHECKPOINT] = "checkpoint",  [SD_CAUSE_INPUT] = "data loader",
        [SD_CAUSE_ALLOCATOR] = "allocator",    [SD_CAUSE_SYNC] = "synchronization",
        [SD_CAUSE_HOST] = "CPU launches late", [SD_CAUSE_PEER] = "another rank",
        [SD_CAUSE_QUEUED] = "work is queued",  [SD_CAUSE_UNKNOWN] = "unknown",
    };
    return titles[cause];
}

const char *sd_memory_title(enum sd_memory_figure figure)
{
    static const char *const titles[SD_MEMORY_FIGURES] = {
        "allocated by the framework", "reserved by the framework", "allocated through CUDA",
        "used on the whole GPU"};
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
        sd_say_more(document, "The largest allocations were then");
    for (size_t i = 0; i < shown; i++)
        sd_say_more(document, "%s x %s%s", sd_count((double)peak->live.at[i].count).text,
                    sd_size((double)peak->live.at[i].bytes_each).text, i + 1 < shown ? "," : ".");
}

void sd_say_if_inferred(struct sd_document *document, bool steps_are_inferred)
{
    if (steps_are_inferred)
        sd_say_more(document,
                    "Nothing marks the steps, so they were inferred from the kernels that repeat.");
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
    sd_say_more(document,
                "%s%s%s other ranks wait for rank %s%s%s: it arrived last at %s collective calls, "
                "which cost them %s in total.",
                whose ? "In " : "", whose ? whose : "", whose ? ", the" : "The",
                sd_ordinal(late->rank).text, host ? " on " : "", host ? host : "",
                sd_count((double)late->late_calls).text, sd_time((double)late->wait_ns).text);
}

size_t sd_part_style(enum sd_part part)
{
    return (part + 1) % SD_PARTS;
}

void sd_add_part_legend(struct sd_chart *chart)
{
    for (size_t style = 0; style < SD_PARTS; style++)
        for (enum sd_part part = 0; part < SD_PARTS; part++)
            if (sd_part_style(part) == style)
                sd_push(&chart->legend, sd_strdup(sd_part_title(part)));
}

double sd_rank_step_ns(const struct sd_rank_totals *rank, enum sd_part part)
{
    return (double)rank->part_ns[part] / (double)SD_MAX(rank->steps, 1);
}

void sd_plot_rank(struct sd_chart *chart, const struct sd_rank_totals *rank)
{
    struct sd_plotted *bar = sd_plot(chart, "");
    double total = 0;
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        double ns = sd_rank_step_ns(rank, part);
        sd_push(
            &bar->marks,
            (struct sd_mark){total / 1e9, .to_x = (total + ns) / 1e9, .style = sd_part_style(part),
                             .tip = sd_format("%s: %s", sd_part_title(part), sd_time(ns).text)});
        total += ns;
    }
}

const struct sd_summary *sd_typical_run(const struct sd_diff *diff, const struct sd_sides *sides,
                                        size_t side)
{
    for (size_t i = 0; i < SD_MOST_DRAWN_RUNS && sides->drawn[side][i]; i++)
        if (sides->drawn[side][i]->gpu.ranks)
            return sides->drawn[side][i];
    return side ? diff->new : diff->base;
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

void sd_put_difference(struct sd_grid *grid, const struct sd_difference *difference)
{
    sd_put(grid, difference->name);
    sd_put(grid, difference->base ? difference->base : "(unset)");
    sd_put(grid, difference->new ? difference->new : "(unset)");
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
