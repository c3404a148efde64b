/* How the GPU's time splits into compute, exposed communication, copies and idle. */
#include <math.h>

#include "analyze/report/sections.h"

/* A sentence leaves to the table any part that is less than this share of the largest. */
static const double LEAST_SAID_SHARE = 0.01;

enum {
    TOTAL_STYLE = SD_PARTS /* the first style that no part has */
};

static void add_summary(cJSON *parent, const struct sd_summary *summary)
{
    const struct sd_gpu_totals *gpu = &summary->gpu;
    if (!gpu->ranks) {
        sd_json_add_null(parent, "gpu");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "gpu");
    sd_json_add_integer(json, "ranks", gpu->ranks);
    sd_json_add_integer(json, "steps", gpu->steps);
    sd_json_add_integer(json, "first_step", gpu->steps ? gpu->first_step : SD_UNKNOWN);
    sd_json_add_integer(json, "last_step", gpu->steps ? gpu->last_step : SD_UNKNOWN);
    sd_json_add_bool(json, "incomplete", gpu->incomplete);
    sd_json_add_integer(json, "kernels", gpu->kernels);
    sd_json_add_integer(json, "kernel_ns", gpu->kernel_ns);
    sd_json_add_integer(json, "copies", gpu->copies);
    sd_json_add_integer(json, "copy_ns", gpu->copy_ns);
    sd_json_add_integer(json, "memsets", gpu->memsets);
    sd_json_add_integer(json, "span_ns", gpu->span_ns);
    sd_json_add_integer(json, "busy_ns", gpu->busy_ns);
    sd_json_add_integer(json, "compute_ns", gpu->part_ns[SD_PART_COMPUTE]);
    sd_json_add_integer(json, "exposed_comm_ns", gpu->part_ns[SD_PART_EXPOSED_COMM]);
    sd_json_add_integer(json, "exposed_copy_ns", gpu->part_ns[SD_PART_COPIES]);
    sd_json_add_integer(json, "idle_ns", gpu->part_ns[SD_PART_IDLE]);
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    const struct sd_gpu_totals *gpu = &summary->gpu;
    if (!gpu->ranks)
        return;
    sd_say(document, SD_BLOCK_HEADING, "GPU time %s", sd_basis_of(summary));
    if (gpu->steps)
        sd_say_more(document, "(%s)", sd_step_range(gpu->first_step, gpu->last_step).text);
    struct sd_scale scale = sd_time_scale(sd_per_rank_step(summary, gpu->span_ns));
    struct sd_grid *grid = sd_add_grid(document, "part|>time|>share");
    struct sd_chart *chart = sd_chart_rows(grid, SD_CHART_BARS, (struct sd_axis){.unit = "s"});
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        sd_put(grid, sd_part_title(part));
        sd_put(grid, sd_scaled(sd_per_rank_step(summary, gpu->part_ns[part]), scale).text);
        sd_put(grid, sd_share((double)gpu->part_ns[part] / (double)gpu->span_ns).text);
        sd_plot_bar(chart, 0, sd_per_rank_step(summary, gpu->part_ns[part]) / 1e9,
                    sd_part_style(part));
    }
    sd_say(document, SD_BLOCK_NOTE,
           "Exposed communication, and copies, count only while no compute overlaps them. In "
           "total there are %s kernel%s, %s cop%s and %s memset%s.",
           sd_count((double)gpu->kernels).text, sd_plural(gpu->kernels),
           sd_count((double)gpu->copies).text, gpu->copies == 1 ? "y" : "ies",
           sd_count((double)gpu->memsets).text, sd_plural(gpu->memsets));
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    sd_json_add_text(json, "per", !diff->has_gpu ? NULL : diff->per_step ? "step" : "run");
    sd_json_add_bool(json, "incomplete", diff->incomplete);
    sd_json_add_integer(json, "span_delta_ns", diff->has_gpu ? diff->span.delta_ns : SD_UNKNOWN);
    cJSON *list = sd_json_add_list(json, "attribution");
    for (enum sd_part part = 0; diff->has_gpu && part < SD_PARTS; part++) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "part", sd_part_name(part));
        sd_json_add_integer(item, "delta_ns", diff->parts[part].delta_ns);
        sd_json_add_pair(item, "time_ns", diff->parts[part].ns);
    }
}

/* GPU times are means, so they follow the mean step time where that parts from the median. */
static bool residual_is_of_the_mean(const struct sd_diff *diff)
{
    double mean = (diff->mean.new - diff->mean.base) * 1e9;
    return diff->residual_ns != SD_UNKNOWN &&
           fabs(mean - (double)diff->span.delta_ns) < fabs((double)diff->residual_ns) / 2;
}

static bool median_hides_slow_steps(const struct sd_diff *diff)
{
    return residual_is_of_the_mean(diff) &&
           fabs((double)diff->residual_ns) >
               fmax(fabs((double)diff->step_delta_ns) / 2, 0.02 * diff->span.ns.base);
}

static void order_parts(const struct sd_diff *diff, enum sd_part largest_first[SD_PARTS])
{
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        int64_t size = llabs(diff->parts[part].delta_ns);
        size_t at = part;
        for (; at && llabs(diff->parts[largest_first[at - 1]].delta_ns) < size; at--)
            largest_first[at] = largest_first[at - 1];
        largest_first[at] = part;
    }
}

void sd_say_split(struct sd_document *document, const struct sd_diff *diff,
                  const struct sd_confidence_interval *part_intervals)
{
    bool of_means = median_hides_slow_steps(diff);
    bool of_steps = diff->per_step && diff->step_delta_ns != SD_UNKNOWN && !of_means;
    double total = (double)(of_steps ? diff->step_delta_ns : diff->span.delta_ns);
    enum sd_part order[SD_PARTS] = {0};
    order_parts(diff, order);
    double largest = fmax(fabs(total), fabs((double)diff->parts[*order].delta_ns));
    if (largest == 0 && !diff->incomplete) {
        sd_say_more(document, "No part of the GPU's time changed.");
        return;
    }
    struct sd_scale scale = sd_time_scale(largest);
    enum sd_rise rise = diff->incomplete && !of_steps ? SD_RISE_IS_NO_SPEED : SD_RISE_IS_SLOWER;
    bool leaves_steps = !diff->per_step && (diff->base->steps.count || diff->new->steps.count);
    sd_say_more(document, "%s difference in %s, %s, comes from",
                leaves_steps ? "Over the whole traces, start-up included, the" : "The",
                of_steps   ? "step time"
                : of_means ? "mean GPU time"
                           : "GPU time",
                sd_with_speed(sd_scaled_change(total, scale), rise).text);
    for (size_t i = 0; i < SD_PARTS; i++) {
        double delta = (double)diff->parts[order[i]].delta_ns;
        const struct sd_confidence_interval *interval =
            part_intervals ? &part_intervals[order[i]] : NULL;
        if (i == 0 || fabs(delta) > LEAST_SAID_SHARE * largest)
            sd_say_more(document, "%s%s %s%s", i ? ", " : "", sd_part_title(order[i]),
                        sd_scaled_change(delta, scale).text,
                        interval && interval->low < 0 && interval->high > 0 ? " (may be noise)"
                                                                            : "");
    }
    if (of_steps && fabs((double)diff->residual_ns) > LEAST_SAID_SHARE * largest)
        sd_say_more(
            document, ", and %s %s", sd_scaled_change((double)diff->residual_ns, scale).text,
            residual_is_of_the_mean(diff) ? "from the gap between the mean step and the typical one"
                                          : "that the trace does not explain");
    sd_say_more(document, ".");
    if (leaves_steps && !isnan(diff->change_pct) &&
        (diff->base->steps.are_inferred || diff->new->steps.are_inferred))
        sd_say_more(document, "Give --skip 0 to compare only the inferred steps.");
    if (diff->incomplete)
        sd_say_more(
            document,
            "A trace is incomplete, so lower GPU time may be missing records, not a speed-up.");
}

static void put_part(struct sd_grid *grid, const char *title, const struct sd_part_change *part,
                     const struct sd_confidence_interval *interval, struct sd_scale scale)
{
    sd_put(grid, title);
    sd_put(grid, sd_scaled(part->ns.base, scale).text);
    sd_put(grid, sd_scaled(part->ns.new, scale).text);
    sd_put(grid, sd_scaled_change((double)part->delta_ns, scale).text);
    if (interval && isfinite(interval->low))
        sd_putf(grid, "%s to %s", sd_scaled_change(interval->low, scale).text,
                sd_scaled_change(interval->high, scale).text);
    sd_end_row(grid);
}

static void plot_waterfall(struct sd_grid *grid, const struct sd_diff *diff)
{
    struct sd_chart *chart = sd_chart_rows(
        grid, SD_CHART_WATERFALL,
        (struct sd_axis){
            .unit = "s", .is_change = true, .below_zero = "faster", .above_zero = "slower"});
    chart->caption =
        sd_strdup("Each bar starts where the one above it ends. Exposed communication, "
                  "and copies, count only while no compute overlaps them.");
    double total = 0;
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        double delta = (double)diff->parts[part].delta_ns / 1e9;
        sd_plot_bar(chart, total, total + delta, sd_part_style(part));
        total += delta;
    }
    sd_plot_bar(chart, 0, total, TOTAL_STYLE);
    sd_last(&chart->series)->starts_group = true;
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if (!diff->has_gpu)
        return;
    /* Fine enough for the changes, which may be a thousandth of the times. */
    double largest = fmax(diff->span.ns.base, diff->span.ns.new) / 1000;
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        largest = fmax(largest, fabs((double)diff->parts[part].delta_ns));
    struct sd_scale scale = sd_time_scale(largest);
    sd_say_in_html(document, SD_BLOCK_SUBHEADING, "How the change in GPU time adds up");
    struct sd_grid *grid = sd_add_sides_grid(
        document, diff->per_step ? "per rank and step" : "per rank", sides, "*>change");
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->interval_title ? sides->interval_title : "");
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        put_part(grid, sd_part_title(part), &diff->parts[part],
                 sides->part_intervals ? &sides->part_intervals[part] : NULL, scale);
    put_part(grid, "GPU time", &diff->span, sides->span_interval, scale);
    plot_waterfall(grid, diff);
}

const struct sd_section sd_gpu_time_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
