#include "analyze/run/summary/coverage.h"

#include <inttypes.h>

struct marked {
    int64_t restarts, step, ns;
};

static int by_step(const void *left, const void *right)
{
    const struct marked *a = left, *b = right;
    return a->restarts != b->restarts ? SD_ORDER(a->restarts, b->restarts)
                                      : SD_ORDER(a->step, b->step);
}

struct marked_steps {
    struct sd_names keys;
    SD_VEC(struct marked) list;
};

static void add_marks(const struct sd_run *run, const struct sd_rank *rank,
                      struct marked_steps *steps)
{
    struct marked latest = {0, SD_UNKNOWN};
    for (size_t i = rank->first; i < rank->first + rank->count; i++) {
        const struct sd_steps *own = run->profiles.at[i].steps;
        for (size_t index = 1; index < own->len; index++) {
            latest.restarts += own->at[index].number <= latest.step;
            latest.step = own->at[index].number;
            uint32_t place = sd_names_add(&steps->keys, &latest, offsetof(struct marked, ns));
            if (place == steps->list.len)
                sd_push(&steps->list, latest);
            steps->list.at[place].ns = SD_MAX(steps->list.at[place].ns, own->at[index].duration_ns);
        }
    }
}

void sd_series_of_marks(const struct sd_run *run, struct sd_series *series)
{
    *series = (struct sd_series){
        .metric = sd_strdup("step_time"), .unit = "s", .direction = SD_LOWER_IS_BETTER};
    struct marked_steps steps = {0};
    SD_EACH (rank, &run->ranks)
        add_marks(run, rank, &steps);
    sd_sort(&steps.list, by_step);
    SD_EACH (step, &steps.list)
        sd_series_add(series, (struct sd_point){step->step, (double)step->ns / 1e9});
    sd_vec_free(&steps.list);
    sd_names_free(&steps.keys);
}

bool sd_next_step(struct sd_step_walk *walk)
{
    const struct sd_profile *profile = walk->profile;
    walk->index += walk->step != NULL;
    if (walk->index == profile->steps->len)
        return false;
    walk->step = &profile->steps->at[walk->index];
    bool has_totals = walk->next_totals < profile->totals.len &&
                      profile->totals.at[walk->next_totals].step == walk->index;
    walk->totals = has_totals ? &profile->totals.at[walk->next_totals++] : NULL;
    walk->has_work = has_totals && walk->totals->first_start != SD_UNKNOWN;
    walk->is_traced = walk->has_work || !walk->step->incomplete;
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
            if (walk.index == SD_NO_STEP || !walk.is_traced)
                continue;
            bool within = step->number >= coverage->first && step->number <= coverage->last;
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
        sd_warn(warnings, "steps-not-traced",
                "none of the scored steps was traced, so GPU figures cover other steps");
    else if (!coverage.whole && !coverage.takes_incomplete && census.whole_within < census.within)
        sd_warn(warnings, "steps-not-traced",
                "GPU figures leave out the steps that were recorded only in part");
    return coverage;
}
