#include "analyze/run/summary/coverage.h"

bool sd_next_step(struct sd_step_walk *walk)
{
    const struct sd_profile *profile = walk->profile;
    if (!profile->steps->at || walk->index + (walk->step != NULL) == profile->steps->len)
        return false;
    walk->index += walk->step != NULL;
    walk->step = &profile->steps->at[walk->index];
    bool has_totals = walk->next_totals < profile->totals.len &&
                      profile->totals.at[walk->next_totals].step == walk->index;
    walk->totals = has_totals ? &profile->totals.at[walk->next_totals++] : NULL;
    walk->has_work = has_totals && walk->totals->first_start != SD_UNKNOWN;
    walk->is_traced = walk->has_work || !walk->step->incomplete;
    return true;
}

static int64_t end_of_work(const struct sd_step_walk *walk)
{
    return walk->has_work && walk->index != SD_NO_STEP ? walk->totals->last_end : INT64_MAX;
}

bool sd_next_span(const struct sd_coverage *coverage, struct sd_step_walk *walk,
                  struct sd_span *span)
{
    *span = (struct sd_span){{INT64_MAX, 0}};
    int64_t end_before = end_of_work(walk);
    while (sd_next_step(walk)) {
        bool is_covered = sd_covers(coverage, walk->profile, walk->index);
        if (!is_covered && span->times.begin != INT64_MAX)
            break;
        if (!is_covered)
            end_before = end_of_work(walk);
        if (!is_covered || !walk->has_work)
            continue;
        if (walk->totals->first_start < span->times.begin)
            *span = (struct sd_span){{walk->totals->first_start, span->times.end}, walk->index};
        span->times.end = SD_MAX(span->times.end, walk->totals->last_end);
    }
    if (span->times.begin == INT64_MAX)
        return false;
    if (coverage->accepts && end_before < span->times.begin)
        *span = (struct sd_span){{end_before, span->times.end}, SD_NO_STEP};
    return true;
}

/* The traced steps of all ranks with work. */
struct census {
    int64_t all, within, whole_within;
};

static struct census count_steps(const struct sd_coverage *coverage)
{
    struct census census = {0};
    SD_EACH (profile, &coverage->run->profiles) {
        if (!sd_profile_has_work(profile))
            continue;
        for (struct sd_step_walk walk = {profile}; sd_next_step(&walk);) {
            const struct sd_step *step = walk.step;
            if (!sd_is_step(step) || !walk.is_traced)
                continue;
            bool within = step->number >= coverage->first && step->number <= coverage->last &&
                          !step->is_disturbed;
            census.all++;
            census.within += within;
            census.whole_within += within && !step->incomplete;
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
        sd_warn(warnings, SD_WARN_STEPS_NOT_TRACED,
                "none of the scored steps was traced, so GPU figures cover other steps");
    else if (!coverage.whole && !coverage.takes_incomplete && census.whole_within < census.within)
        sd_warn(warnings, SD_WARN_STEPS_NOT_TRACED,
                "GPU figures leave out the steps that were recorded only in part");
    return coverage;
}
