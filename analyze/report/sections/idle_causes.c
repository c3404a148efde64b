/* Why the GPU was idle. */
#include <math.h>

#include "analyze/report/sections.h"

static const char *const phrases[SD_CAUSES] = {
    [SD_CAUSE_GC] = "for Python's garbage collector",
    [SD_CAUSE_COMPILE] = "for compilation",
    [SD_CAUSE_CHECKPOINT] = "for a checkpoint to be written",
    [SD_CAUSE_INPUT] = "for the data loader",
    [SD_CAUSE_ALLOCATOR] = "for memory to be allocated or freed",
    [SD_CAUSE_SYNC] = "for the CPU to resume after a synchronization",
    [SD_CAUSE_HOST] = "for the CPU to launch work",
    [SD_CAUSE_PEER] = "for another rank",
    [SD_CAUSE_QUEUED] = "for launched work to start",
    [SD_CAUSE_UNKNOWN] = "for a reason that the trace does not show",
};

/* The rows of one cause together. A summary has only the time of `ns.new`. */
struct cause {
    enum sd_cause cause;
    struct sd_pair ns;
    int64_t amount;    /* its time, or the change in that */
    const char *scope; /* that has the largest part of that amount, if a third or more; or NULL */
    int64_t scope_amount;
};

struct causes {
    struct cause all[SD_CAUSES];
    size_t count; /* of those that have any time; they come first, largest first */
};

static int largest_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    int order = SD_ORDER(llabs(b->amount), llabs(a->amount));
    if (!order)
        order = SD_ORDER(b->ns.base + b->ns.new, a->ns.base + a->ns.new);
    return order ? order : SD_ORDER(a->cause, b->cause);
}

/* Rows come largest first, so the first scope of a cause is the one to blame. */
static void add_row(struct causes *causes, const char *name, struct sd_pair ns, int64_t amount)
{
    const char *scope;
    enum sd_cause which = sd_cause_of_row(name, &scope);
    struct cause *cause = &causes->all[which];
    cause->cause = which;
    cause->ns = (struct sd_pair){cause->ns.base + ns.base, cause->ns.new + ns.new};
    sd_add(&cause->amount, amount);
    if (scope && !cause->scope) {
        cause->scope = scope;
        cause->scope_amount = amount;
    }
}

static void rank_causes(struct causes *causes)
{
    for (struct cause *cause = causes->all; cause < causes->all + SD_CAUSES; cause++) {
        causes->count += cause->amount || cause->ns.base > 0.5 || cause->ns.new > 0.5;
        if (!cause->amount || (double)cause->scope_amount / (double)cause->amount < 1.0 / 3)
            cause->scope = NULL;
    }
    qsort(causes->all, SD_CAUSES, sizeof *causes->all, largest_first);
}

static bool causes_of_summary(const struct sd_summary *summary, struct causes *causes)
{
    const struct sd_totals *totals = sd_summary_totals(summary, SD_ROLE_CAUSES);
    *causes = (struct causes){0};
    for (size_t i = 0; totals && i < totals->rows.len; i++) {
        int64_t ns = totals->rows.at[i].measures[SD_MEASURE_IDLE];
        add_row(causes, totals->rows.at[i].name, (struct sd_pair){0, (double)ns}, ns);
    }
    rank_causes(causes);
    return totals;
}

static bool causes_of_diff(const struct sd_diff *diff, struct causes *causes)
{
    const struct sd_breakdown_change *change = sd_diff_breakdown(diff, SD_ROLE_CAUSES);
    *causes = (struct causes){0};
    for (size_t i = 0; change && i < change->rows.len; i++) {
        const struct sd_total_change *row = &change->rows.at[i];
        add_row(causes, row->name, row->measures[SD_MEASURE_IDLE], row->idle_delta_ns);
    }
    rank_causes(causes);
    return change;
}

static bool any_is_known(const struct causes *causes)
{
    return causes->count > 1 || (causes->count == 1 && causes->all->cause != SD_CAUSE_UNKNOWN);
}

static cJSON *add_list(cJSON *json, bool is_known)
{
    if (!is_known)
        sd_json_add_null(json, "idle_causes");
    return is_known ? sd_json_add_list(json, "idle_causes") : NULL;
}

static cJSON *add_cause(cJSON *list, const struct cause *cause, const char *key)
{
    cJSON *item = sd_json_add_object(list, NULL);
    sd_json_add_text(item, "cause", sd_cause_name(cause->cause));
    sd_json_add_integer(item, key, cause->amount);
    sd_json_add_text(item, "range", cause->scope);
    return item;
}

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    struct causes causes;
    cJSON *list = add_list(json, causes_of_summary(summary, &causes));
    for (size_t i = 0; i < causes.count; i++)
        add_cause(list, &causes.all[i], "ns");
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    struct causes causes;
    if (!causes_of_summary(summary, &causes) || !any_is_known(&causes))
        return;
    sd_say(document, SD_BLOCK_HEADING, "Idle time %s", sd_basis_of(summary));
    struct sd_scale scale = sd_time_scale(sd_per_rank_step(summary, causes.all->amount));
    struct sd_grid *grid = sd_add_grid(document, "the GPU waits|>time|`mostly within");
    for (const struct cause *cause = causes.all; cause < causes.all + causes.count; cause++) {
        sd_put(grid, phrases[cause->cause]);
        sd_put(grid, sd_scaled(sd_per_rank_step(summary, cause->amount), scale).text);
        sd_put(grid, cause->scope ? cause->scope : "");
    }
}

void sd_say_main_idle_cause(struct sd_document *document, const struct sd_summary *summary)
{
    struct causes causes;
    const struct sd_gpu_totals *gpu = &summary->gpu;
    const struct cause *cause = causes.all;
    /* A cause with under a twentieth of the GPU's time is not worth a place in the answer. */
    if (!causes_of_summary(summary, &causes) || !causes.count || cause->cause == SD_CAUSE_UNKNOWN ||
        cause->amount < gpu->span_ns / 20)
        return;
    sd_say_more(document, "For %s of its idle time, the GPU waits %s.",
                sd_share((double)cause->amount / (double)gpu->part_ns[SD_PART_IDLE]).text,
                phrases[cause->cause]);
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    struct causes causes;
    cJSON *list = add_list(json, causes_of_diff(diff, &causes));
    for (const struct cause *cause = causes.all; cause < causes.all + causes.count; cause++) {
        cJSON *item = add_cause(list, cause, "delta_ns");
        sd_json_add_pair(item, "time_ns", cause->ns);
        if (!sides->cause_intervals)
            continue;
        sd_json_add_rounded(item, "ci_low_ns", sides->cause_intervals[cause->cause].low);
        sd_json_add_rounded(item, "ci_high_ns", sides->cause_intervals[cause->cause].high);
    }
}

/* Two single runs have no interval, so their change must be well beyond the scatter of steps. */
static bool stands_out(const struct sd_diff *diff, const struct sd_sides *sides,
                       const struct cause *cause)
{
    if (fabs((double)cause->amount) < 0.005 * diff->span.ns.base)
        return false;
    if (!sides->are_single_runs) {
        const struct sd_confidence_interval *intervals = sides->cause_intervals;
        return intervals && (intervals[cause->cause].low > 0 || intervals[cause->cause].high < 0);
    }
    const struct sd_step_stats *base = &diff->base->steps, *new = &diff->new->steps;
    bool is_noise_alone = cause->cause >= SD_CAUSE_HOST && diff->step_delta_ns != SD_UNKNOWN;
    double scatter = is_noise_alone ? 1e9 * hypot(base->median_se, new->median_se) : 0;
    return !(fabs((double)cause->amount) < 3 * scatter);
}

/* Whether the run is a recording of ours in which no step was recorded with --ops. */
static bool lacks_ops(const struct sd_summary *run)
{
    SD_EACH (format, &run->formats)
        if (sd_same(*format, "recording"))
            return !sd_warned(&run->warnings, SD_WARN_OPS_STEPS);
    return false;
}

void sd_say_idle_cause(struct sd_document *document, const struct sd_diff *diff,
                       const struct sd_sides *sides)
{
    struct causes causes;
    causes_of_diff(diff, &causes);
    const struct cause *cause = causes.all;
    double idle = (double)diff->parts[SD_PART_IDLE].delta_ns, share = (double)cause->amount / idle;
    bool matters = fabs(idle) > 0.1 * fabs((double)diff->span.delta_ns);
    if (!causes.count || diff->incomplete || !matters || share < 0.4 || share > 4 ||
        !stands_out(diff, sides, cause))
        return;
    if (cause->cause == SD_CAUSE_UNKNOWN) {
        if (lacks_ops(diff->base) && lacks_ops(diff->new) && diff->span.delta_ns &&
            idle / (double)diff->span.delta_ns >= 0.5)
            sd_say_more(
                document,
                "To see why idle time changed, record with --ops, which times every launch.");
        return;
    }
    const char *direction = idle < 0 ? "less" : "more";
    bool is_offset = share > 1.1;
    sd_say_more(document, "The GPU waits %s %s%s%s", sd_time(fabs(idle)).text, direction,
                diff->per_step ? " per step" : "", is_offset ? ":" : ",");
    if (is_offset)
        sd_say_more(document, "%s %s", sd_time(fabs((double)cause->amount)).text, direction);
    else
        sd_say_more(document, "%s of it", share > 0.85 ? "nearly all" : sd_share(share).text);
    sd_say_more(document, "%s", phrases[cause->cause]);
    if (cause->scope)
        sd_say_more(document, "(in %s)", cause->scope);
    sd_say_more(document, is_offset ? ", partly offset by other waits." : ".");
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    struct causes causes;
    if (!causes_of_diff(diff, &causes) || !any_is_known(&causes))
        return;
    struct sd_scale scale = sd_time_scale(fmax(causes.all->ns.base, causes.all->ns.new));
    sd_say_in_html(document, SD_BLOCK_SUBHEADING, "Why the GPU is idle");
    struct sd_grid *grid = sd_add_sides_grid(document, "the GPU waits", sides, ">change");
    sd_grid_column(grid, SD_COLUMN_NUMBER, sides->interval_title ? sides->interval_title : "");
    for (const struct cause *cause = causes.all; cause < causes.all + causes.count; cause++) {
        sd_put(grid, phrases[cause->cause]);
        sd_put(grid, sd_scaled(cause->ns.base, scale).text);
        sd_put(grid, sd_scaled(cause->ns.new, scale).text);
        sd_put(grid, sd_scaled_change((double)cause->amount, scale).text);
        const struct sd_confidence_interval *intervals = sides->cause_intervals;
        if (intervals && isfinite(intervals[cause->cause].low))
            sd_putf(grid, "%s to %s", sd_scaled_change(intervals[cause->cause].low, scale).text,
                    sd_scaled_change(intervals[cause->cause].high, scale).text);
        sd_end_row(grid);
    }
}

const struct sd_section sd_idle_causes_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
