/* Which steps of a run's traces the GPU figures cover. */
#ifndef SD_RUN_SUMMARY_COVERAGE_H
#define SD_RUN_SUMMARY_COVERAGE_H

#include "analyze/run/run.h"
#include "analyze/run/summary/steps.h"

struct sd_coverage {
    const struct sd_run *run;
    bool whole;          /* no step is left out, so all work counts, in a step or not */
    int64_t first, last; /* otherwise */
    bool takes_incomplete;
    bool takes_detailed; /* the steps that --ops recorded, in place of those that it left alone */
    /* If set, only the steps that it accepts are covered, each with the idle time before it. */
    bool (*accepts)(const struct sd_coverage *coverage, const struct sd_step *step);
};

/* The time outside the steps has no number, nor has a stretch of work that proved to be no step. */
static inline bool sd_is_step(const struct sd_step *step)
{
    return step->number != SD_UNKNOWN;
}

/* Chooses the traced steps that match the scored ones, and warns where they cannot match. */
struct sd_coverage sd_choose_coverage(const struct sd_run *run, const struct sd_scoring *scoring,
                                      const struct sd_step_stats *scored, sd_warnings *warnings);

static inline bool sd_covers(const struct sd_coverage *coverage, const struct sd_profile *profile,
                             uint32_t index)
{
    const struct sd_step *step = &profile->steps->at[index];
    if (coverage->accepts)
        return index != SD_NO_STEP && !step->incomplete && !step->is_disturbed &&
               coverage->accepts(coverage, step);
    return coverage->whole ||
           (sd_is_step(step) && step->number >= coverage->first && step->number <= coverage->last &&
            (coverage->takes_incomplete || !step->incomplete) &&
            (coverage->takes_detailed ? step->detailed_keys : !step->is_disturbed));
}

/* Walks the steps of a profile. Set `profile` and zero the rest, then call sd_next_step. */
struct sd_step_walk {
    const struct sd_profile *profile;
    uint32_t index;
    const struct sd_step *step;
    const struct sd_step_totals *totals; /* NULL if it has none */
    bool has_work;
    bool is_traced; /* a step outside the traced window has a time, but its work is unknown */
    size_t next_totals;
};

bool sd_next_step(struct sd_step_walk *walk);

/*
 * A span is some covered steps in a row, from the first start of their work to the last end. Steps
 * that are left out between covered ones are not idle time, so they separate spans.
 */
struct sd_span {
    struct sd_interval times;
    uint32_t opener; /* the step whose work starts first */
};

/* Begin with a walk that has only its `profile` set. Returns false when no span is left. */
bool sd_next_span(const struct sd_coverage *coverage, struct sd_step_walk *walk,
                  struct sd_span *span);

#endif
