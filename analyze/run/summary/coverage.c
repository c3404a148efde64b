#include "analyze/run/summary/coverage.h"

#include <inttypes.h>

struct marked {
    int64_t restarts, step, ns;
};

static int by_step_slowest_first(const void *left, const void *right)
{
    const struct marked *a = left, *b = right;
    if (a->restarts != b->restarts)
        return SD_ORDER(a->restarts, b->restarts);
    return a->step != b->step ? SD_ORDER(a->step, b->step) : SD_ORDER(b->ns, a->ns);
}

typedef SD_VEC(struct marked) marked_steps;

static void list_marks(const struct sd_run *run, const struct sd_rank *rank, marked_steps *steps)
{
    struct marked latest = {0, SD_UNKNOWN};
    for (size_t i = rank->first; i < rank->first + rank->count; i++) {
        const struct sd_profile *profile = &run->profiles.at[i];
        for (size_t slot = 1; slot < profile->slots.len; slot++) {
            latest.restarts += profile->slots.at[slot].step <= latest.step;
            latest.step = profile->slots.at[slot].step;
            latest.ns = profile->slots.at[slot].duration_ns;
            sd_push(steps, latest);
        }
    }
}

void sd_series_of_marks(const struct sd_run *run, struct sd_series *series)
{
    *series = (struct sd_series){
        .metric = sd_strdup("step_time"), .unit = "s", .direction = SD_LOWER_IS_BETTER};
    marked_steps steps = {0};
    SD_EACH (rank, &run->ranks)
        list_marks(run, rank, &steps);
    sd_sort(&steps, by_step_slowest_first);
    SD_EACH (step, &steps)
        if (step == steps.at || step->step != step[-1].step || step->restarts != step[-1].restarts)
            sd_series_add(series, (struct sd_point){step->step, (double)step->ns / 1e9});
    sd_vec_free(&steps);
}

bool sd_is_traced(const struct sd_slot *slot)
{
    return !slot->incomplete || slot->first_start != SD_UNKNOWN;
}

bool sd_covers(const struct sd_coverage *coverage, const struct sd_profile *profile, uint32_t slot)
{
    const struct sd_slot *candidate = &profile->slots.at[slot];
    if (slot == SD_NO_STEP_SLOT)
        return coverage->whole;
    return coverage->whole ||
           (candidate->step >= coverage->first && candidate->step <= coverage->last &&
            (coverage->takes_incomplete || !candidate->incomplete));
}

/* The traced steps of all ranks with work. */
struct census {
    int64_t all, within, whole_within;
};

static struct census count_steps(const struct sd_coverage *coverage)
{
    struct census census = {0};
    SD_EACH (profile, &coverage->run->profiles) {
        for (size_t i = sd_profile_has_work(profile) ? 1 : SIZE_MAX; i < profile->slots.len; i++) {
            const struct sd_slot *slot = &profile->slots.at[i];
            if (!sd_is_traced(slot))
                continue;
            bool within = slot->step >= coverage->first && slot->step <= coverage->last;
            census.all++;
            census.within += within;
            census.whole_within += within && !slot->incomplete;
        }
    }
    return census;
}

struct sd_coverage sd_choose_coverage(const struct sd_run *run, const struct sd_scoring *scoring,
                                      const struct sd_step_stats *scored, sd_warnings *warnings)
{
    struct sd_coverage coverage = {run, .first = INT64_MIN, .last = INT64_MAX};
    bool asked = scoring->has_range || scoring->has_skip;
    /* A profiler numbers steps in its own way, so a log's default skip does not apply to it. */
    bool leaves_out = scored->count && scored->left_out && (asked || !run->is_window);
    if (scoring->has_range) {
        coverage.first = scoring->first;
        coverage.last = scoring->last;
    } else if (leaves_out) {
        coverage.first = scored->first;
    }
    struct census census = count_steps(&coverage);
    coverage.whole =
        census.within == 0 || (census.within == census.all && (!leaves_out || run->is_window));
    coverage.takes_incomplete = census.whole_within == 0;
    if (census.all && !census.within)
        sd_warn(warnings, "steps-not-traced",
                "none of the scored steps was traced, so GPU figures cover other steps");
    else if (!coverage.whole && !coverage.takes_incomplete && census.whole_within < census.within)
        sd_warn(warnings, "steps-not-traced",
                "GPU figures leave out the steps that were recorded only in part");
    return coverage;
}
