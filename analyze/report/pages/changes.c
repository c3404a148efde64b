/* Where two sides differ: the evidence under a diff, and under each traced arm of a verdict. */
#include <math.h>

#include "analyze/report/pages/sections.h"

void sd_say_split(struct sd_document *document, const struct sd_diff *diff)
{
    bool of_steps = diff->per_step && diff->step_delta_ns != SD_UNKNOWN;
    double total = (double)(of_steps ? diff->step_delta_ns : diff->span.delta_ns);
    double largest = fabs(total);
    enum sd_part order[SD_PARTS] = {0};
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        size_t at = part;
        for (; at && llabs(diff->parts[order[at - 1]].delta_ns) < llabs(diff->parts[part].delta_ns);
             at--)
            order[at] = order[at - 1];
        order[at] = part;
        largest = fmax(largest, fabs((double)diff->parts[part].delta_ns));
    }
    struct sd_scale scale = sd_time_scale(largest);
    sd_say_more(document, "%s moved by %s:", of_steps ? "Step time" : "The GPU's span",
                sd_scaled_change(total, scale).text);
    for (size_t i = 0; i < SD_PARTS; i++) {
        const struct sd_part_change *part = &diff->parts[order[i]];
        if (i == 0 || part->ns.base > 0 || part->ns.new > 0)
            sd_say_more(document, "%s%s %s", i ? ", " : "", sd_part_title(order[i]),
                        sd_scaled_change((double)part->delta_ns, scale).text);
    }
    if (of_steps && fabs((double)diff->residual_ns) > 0.01 * largest)
        sd_say_more(document, ", and %s unexplained",
                    sd_scaled_change((double)diff->residual_ns, scale).text);
    sd_say_more(document, ".");
    if (diff->incomplete)
        sd_say_more(document, "Work is missing from a trace, so less of it is no speed-up.");
}

static struct sd_grid *add_sides_grid(struct sd_document *document, const char *before,
                                      const struct sd_sides *sides, const char *after)
{
    struct sd_grid *grid = sd_add_grid(document, before);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->base);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->new);
    sd_grid_columns(grid, after);
    return grid;
}

static void put_times(struct sd_grid *grid, struct sd_pair ns, double delta, struct sd_scale scale)
{
    sd_put(grid, sd_scaled(ns.base, scale).text);
    sd_put(grid, sd_scaled(ns.new, scale).text);
    sd_put(grid, sd_scaled_change(delta, scale).text);
}

static void put_part(struct sd_grid *grid, const char *title, const struct sd_part_change *part,
                     const struct sd_confidence_interval *interval, struct sd_scale scale)
{
    sd_put(grid, title);
    put_times(grid, part->ns, (double)part->delta_ns, scale);
    if (interval && isfinite(interval->low))
        sd_putf(grid, "%s to %s", sd_scaled_change(interval->low, scale).text,
                sd_scaled_change(interval->high, scale).text);
    sd_end_row(grid);
}

static void chart_split(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    struct sd_chart *chart = sd_add_chart(document, SD_CHART_BARS, "The split of the change");
    chart->x = (struct sd_axis){.unit = "s", .is_change = true};
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        double delta = (double)diff->parts[part].delta_ns;
        struct sd_plotted *bar = sd_plot(chart, sd_part_title(part));
        sd_push(&bar->marks, (struct sd_mark){delta / 1e9});
        bar->remark = sd_strdup(sd_scaled_change(delta, sd_time_scale(delta)).text);
        if (sides->part_intervals) {
            bar->low = sides->part_intervals[part].low / 1e9;
            bar->high = sides->part_intervals[part].high / 1e9;
        }
    }
}

static void show_split(struct sd_document *document, const struct sd_diff *diff,
                       const struct sd_sides *sides)
{
    /* Fine enough for the changes, which may be a thousandth of the times. */
    double largest = fmax(diff->span.ns.base, diff->span.ns.new) / 1000;
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        largest = fmax(largest, fabs((double)diff->parts[part].delta_ns));
    struct sd_scale scale = sd_time_scale(largest);
    struct sd_grid *grid = add_sides_grid(
        document, diff->per_step ? "per rank and step" : "per rank", sides, ">change");
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->interval_title ? sides->interval_title : "");
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        put_part(grid, sd_part_title(part), &diff->parts[part],
                 sides->part_intervals ? &sides->part_intervals[part] : NULL, scale);
    put_part(grid, "in all", &diff->span, sides->span_interval, scale);
    chart_split(document, diff, sides);
}

/* One figure where the sides read alike, else both. */
static void put_both(struct sd_grid *grid, const char *base, const char *new)
{
    if (sd_same(base, new))
        sd_put(grid, base);
    else
        sd_putf(grid, "%s -> %s", base ? base : "-", new ? new : "-");
}

static void put_counts(struct sd_grid *grid, struct sd_pair counts)
{
    put_both(grid, sd_count(counts.base).text, sd_count(counts.new).text);
}

static void put_time_pair(struct sd_grid *grid, struct sd_pair ns)
{
    struct sd_scale scale = sd_time_scale(fmax(ns.base, ns.new));
    put_both(grid, sd_scaled(ns.base, scale).text, sd_scaled(ns.new, scale).text);
}

static void plot_paths(struct sd_chart *chart, enum sd_op op, const char *side, double calls,
                       double copied)
{
    char *label = sd_format("%s, %s", sd_op_name(op), side);
    struct sd_plotted *bar = sd_plot(chart, label);
    sd_push(&bar->marks, (struct sd_mark){calls - copied});
    sd_push(&bar->marks, (struct sd_mark){copied});
    bar->remark =
        sd_format("%s SM, %s copy engine", sd_count(calls - copied).text, sd_count(copied).text);
    free(label);
}

static void chart_paths(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    struct sd_chart *chart = sd_add_chart(document, SD_CHART_BARS, "Calls by path");
    sd_push(&chart->legend, sd_strdup("SM"));
    sd_push(&chart->legend, sd_strdup("copy engine"));
    SD_EACH (op, &diff->collectives) {
        plot_paths(chart, op->op, sides->base, op->calls.base, op->copy_engine_calls.base);
        plot_paths(chart, op->op, sides->new, op->calls.new, op->copy_engine_calls.new);
    }
}

static void show_ops(struct sd_document *document, const struct sd_diff *diff,
                     const struct sd_sides *sides)
{
    struct sd_grid *grid =
        add_sides_grid(document, "collective", sides, ">change|>calls|>copy engine|>CTAs");
    bool copied = false;
    SD_EACH (op, &diff->collectives) {
        sd_put(grid, sd_op_name(op->op));
        struct sd_scale scale = sd_time_scale(fmax(op->time_ns.base, op->time_ns.new));
        sd_put(grid, sd_scaled(op->time_ns.base, scale).text);
        sd_put(grid, sd_scaled(op->time_ns.new, scale).text);
        sd_put(grid, sd_percent_change(op->time_change_pct).text);
        put_counts(grid, op->calls);
        put_counts(grid, op->copy_engine_calls);
        put_counts(grid, op->ctas);
        copied |= op->copy_engine_calls.base > 0 || op->copy_engine_calls.new > 0;
    }
    if (copied)
        sd_say(document, SD_BLOCK_NOTE,
               "The time of a copy-engine call is a lower bound: it begins at its first copy.");
    chart_paths(document, diff, sides);
}

static void show_call_groups(struct sd_document *document, const struct sd_diff *diff,
                             const struct sd_sides *sides)
{
    size_t rows = SD_MIN(diff->call_groups.len, sides->most_rows);
    bool adds_something = false;
    SD_EACH (group, &diff->call_groups)
        adds_something |= group->call_bytes != SD_UNKNOWN || !isnan(group->wait_ns.new);
    if (!adds_something)
        return;
    struct sd_grid *grid = sd_add_grid(
        document, "by size|>size|>ranks|>change|>in waiting|>in SM time|>bus GB/s|method");
    for (size_t i = 0; i < rows; i++) {
        const struct sd_collective_change *group = &diff->call_groups.at[i];
        sd_put(grid, sd_op_name(group->op));
        sd_put(grid, sd_size(sd_real(group->call_bytes)).text);
        sd_put(grid, group->group_size ? sd_count((double)group->group_size).text : NULL);
        const struct sd_pair times[] = {group->time_ns, group->wait_ns, group->cta_ns};
        for (size_t j = 0; j < SD_COUNT(times); j++) {
            double delta = times[j].new - times[j].base;
            sd_put(grid, sd_scaled_change(delta, sd_time_scale(delta)).text);
        }
        struct sd_pair bandwidth = group->bus_bandwidth;
        struct sd_scale scale = {1e9, "", fmin(bandwidth.base, bandwidth.new) < 1e10 ? 2 : 1};
        put_both(grid, sd_scaled(bandwidth.base, scale).text, sd_scaled(bandwidth.new, scale).text);
        put_both(grid, group->base_method, group->new_method);
    }
}

enum presence {
    ON_BOTH_SIDES,
    NEW,
    VANISHED,
    PRESENCES
};

static enum presence presence_of(const struct sd_kernel_change *kernel)
{
    return kernel->count.base == 0 ? NEW : kernel->count.new == 0 ? VANISHED : ON_BOTH_SIDES;
}

static void show_kernels(struct sd_document *document, const struct sd_diff *diff,
                         const struct sd_sides *sides, enum presence presence)
{
    static const char *const titles[PRESENCES] = {"`kernel|>launches|>time|>change",
                                                  "`new kernel|>launches|>time",
                                                  "`vanished kernel|>launches|>time"};
    struct sd_grid *grid = NULL;
    size_t count = 0;
    SD_EACH (kernel, &diff->kernels) {
        if (presence_of(kernel) != presence || (presence == ON_BOTH_SIDES && !kernel->delta_ns) ||
            ++count > sides->most_rows)
            continue;
        if (!grid)
            grid = sd_add_grid(document, titles[presence]);
        double delta = (double)kernel->delta_ns;
        sd_put(grid, kernel->short_name);
        if (presence == ON_BOTH_SIDES) {
            put_counts(grid, kernel->count);
            put_time_pair(grid, kernel->ns);
            sd_put(grid, sd_scaled_change(delta, sd_time_scale(delta)).text);
        } else {
            sd_put(grid, sd_count(kernel->count.base + kernel->count.new).text);
            sd_put(grid, sd_time(fabs(delta)).text);
        }
    }
    if (count > sides->most_rows)
        sd_say(document, SD_BLOCK_NOTE, "And %s more, each smaller.",
               sd_count((double)(count - sides->most_rows)).text);
}

void sd_show_gpu_changes(struct sd_document *document, const struct sd_diff *diff,
                         const struct sd_sides *sides)
{
    show_split(document, diff, sides);
    if (diff->collectives.len) {
        show_ops(document, diff, sides);
        show_call_groups(document, diff, sides);
    }
    for (enum presence presence = 0; presence < PRESENCES; presence++)
        show_kernels(document, diff, sides, presence);
}

void sd_show_memory_changes(struct sd_document *document, const struct sd_diff *diff,
                            const struct sd_sides *sides)
{
    struct sd_grid *grid = NULL;
    const struct sd_memory_change *moved = NULL;
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        const struct sd_memory_change *change = &diff->memory[figure];
        if (!change->base)
            continue;
        if (!grid)
            grid = add_sides_grid(document, "peak HBM", sides, ">change");
        sd_put(grid, sd_memory_title(figure));
        sd_put(grid, sd_bytes((double)change->base->bytes).text);
        sd_put(grid, sd_bytes((double)change->new->bytes).text);
        sd_put(grid, sd_bytes_change((double)change->delta_bytes).text);
        moved = moved || !change->delta_bytes ? moved : change;
    }
    if (!moved || (!*sd_peak_place(moved->new).text && !moved->new->live.len))
        return;
    sd_say(document, SD_BLOCK_SENTENCES, "The memory %s peaks %s %s in %s%s.",
           sd_memory_title((enum sd_memory_figure)(moved - diff->memory)),
           sd_bytes(fabs((double)moved->delta_bytes)).text,
           moved->delta_bytes > 0 ? "higher" : "lower", sides->new, sd_peak_place(moved->new).text);
    sd_say_live_blocks(document, moved->new);
}

void sd_show_differences(struct sd_document *document, const struct sd_diff *diff,
                         const struct sd_sides *sides)
{
    if (!diff->comparability.differences.len)
        return;
    struct sd_grid *grid = sd_add_grid(document, "what differs");
    sd_grid_column(grid, SD_COLUMN_TEXT, sides->base);
    sd_grid_column(grid, SD_COLUMN_TEXT, sides->new);
    SD_EACH (difference, &diff->comparability.differences) {
        sd_put(grid, difference->name);
        sd_put(grid, difference->base ? difference->base : "(unset)");
        sd_put(grid, difference->new ? difference->new : "(unset)");
    }
}
