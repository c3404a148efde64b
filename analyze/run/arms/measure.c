/* Turns runs into measurements. What the control measured decides what is asked of every run. */
#include <float.h>
#include <math.h>

#include "analyze/run/arms/arms.h"

/* Bounds the memory and the time of the comparisons. */
static const size_t MEASUREMENT_LIMIT = 5000000;

/* What a run can be scored by, from the weakest evidence to the strongest. */
enum evidence {
    NOTHING,
    COUNTS,   /* a soak's log, with no step in it */
    GPU_SPAN, /* a trace without steps */
    SCORES,
};

struct measuring {
    const struct sd_experiment *experiment;
    const struct sd_scoring *scoring;
    struct sd_measurements *all;
};

static enum evidence evidence_of(const struct sd_measured_run *run)
{
    const struct sd_summary *summary = run->summary;
    if (run->failure)
        return NOTHING;
    if (!summary || summary->steps.count > 0 || summary->log.cells.len > 0)
        return SCORES;
    if (summary->gpu.ranks > 0 && summary->gpu.span_ns > 0)
        return GPU_SPAN;
    return summary->log.has_nccl_lines || summary->log.counts.len > 0 ? COUNTS : NOTHING;
}

/* Gives each run its arm, its block and a label. */
static void place_runs(struct sd_measurements *all)
{
    struct sd_names arms = {0}, waves = {0};
    size_t *runs_so_far = sd_alloc(all->arms.len, sizeof *runs_so_far);
    bool has_waves = false;
    SD_EACH (arm, &all->arms)
        sd_intern(&arms, arm->name);
    SD_EACH (run, &all->runs) {
        const char *arm = run->entry->arm;
        run->arm = sd_intern(&arms, arm);
        run->block = sd_intern(&waves, run->wave ? run->wave : "");
        has_waves |= run->wave != NULL;
        runs_so_far[run->arm]++;
        if (!run->label)
            run->label = sd_format("%s run %zu", arm, runs_so_far[run->arm]);
    }
    all->blocks = has_waves ? sd_names_count(&waves) : 0;
    free(runs_so_far);
    sd_names_free(&arms);
    sd_names_free(&waves);
}

/* Fails the runs that hold less than the control's, and lists all runs in their arms. */
static enum evidence assign_runs(struct sd_measurements *all)
{
    enum evidence wanted = COUNTS;
    SD_EACH (run, &all->runs)
        if (run->arm == SD_CONTROL_ARM)
            wanted = SD_MAX(wanted, evidence_of(run));
    SD_EACH (run, &all->runs) {
        struct sd_measured_arm *arm = &all->arms.at[run->arm];
        const struct sd_step_stats *steps = run->summary ? &run->summary->steps : NULL;
        if (!run->failure && evidence_of(run) < wanted)
            run->failure = sd_strdup("it logged no step");
        if (!run->failure && steps && steps->count > 0 && !(steps->score > 0))
            run->failure = sd_format("its score of %g is not above 0", steps->score);
        sd_run_numbers *list = run->failure ? &arm->failed : &arm->usable;
        sd_push(list, (size_t)(run - all->runs.at));
    }
    return wanted;
}

/* Memory figures are never mixed, so take the one that the most runs have. */
static void measure_memory(struct sd_measurements *all)
{
    size_t most = 0;
    all->memory_figure = SD_MEMORY_FIGURES;
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        size_t runs = 0;
        SD_EACH (run, &all->runs)
            runs += run->summary && !run->failure &&
                    run->summary->memory.peaks[figure].bytes != SD_UNKNOWN;
        if (runs > most) {
            most = runs;
            all->memory_figure = (enum sd_memory_figure)figure;
        }
    }
    SD_EACH (run, &all->runs)
        if (most > 0)
            run->peak_bytes =
                run->summary ? run->summary->memory.peaks[all->memory_figure].bytes : SD_UNKNOWN;
}

static void measure(const struct sd_measurements *all, struct sd_metric *metric, size_t run,
                    struct sd_measurement measurement)
{
    measurement.arm = all->runs.at[run].arm;
    measurement.run = run;
    sd_add_measurement(metric, measurement);
}

/* Adds the metric of runs that have no cells. Returns NULL if its direction is not known. */
static struct sd_metric *add_score(const struct measuring *measuring, const char *name,
                                   const char *unit, enum sd_direction better, struct sd_error *err)
{
    if (measuring->scoring->direction != SD_DIRECTION_UNKNOWN)
        better = measuring->scoring->direction;
    if (better == SD_DIRECTION_UNKNOWN) {
        sd_error_set(err,
                     "it is not known whether a higher '%s' is better; give --higher-is-better or "
                     "--lower-is-better",
                     name);
        return NULL;
    }
    return sd_add_metric(measuring->all, (struct sd_metric){name, NULL, unit ? unit : "", better});
}

static int measure_table(const struct measuring *measuring, struct sd_error *err)
{
    const struct sd_experiment *experiment = measuring->experiment;
    struct sd_metric *metric =
        add_score(measuring, experiment->metric, experiment->unit, experiment->direction, err);
    if (!metric)
        return -1;
    SD_EACH (run, &measuring->all->usable) {
        const struct sd_entry *entry = measuring->all->runs.at[*run].entry;
        measure(measuring->all, metric, *run,
                (struct sd_measurement){.value = entry->score, .rounding = entry->resolution});
    }
    return 0;
}

static void measure_spans(const struct measuring *measuring, struct sd_error *err)
{
    struct sd_measurements *all = measuring->all;
    struct sd_metric *metric = add_score(measuring, "GPU span", "s", SD_LOWER_IS_BETTER, err);
    sd_warn(&all->warnings, SD_WARN_SCORED_BY_SPAN,
            "the control has no steps, so a run's score is the time from its first GPU work to its "
            "last, warm-up included");
    SD_EACH (run, &all->usable) {
        const struct sd_gpu_totals *gpu = &all->runs.at[*run].summary->gpu;
        if (evidence_of(&all->runs.at[*run]) == GPU_SPAN)
            measure(
                all, metric, *run,
                (struct sd_measurement){.value = (double)gpu->span_ns / (double)gpu->ranks * 1e-9});
    }
}

static struct sd_measurement score_steps(const struct sd_measurements *all,
                                         const struct sd_step_stats *steps)
{
    /* The standard errors of these statistics for normal noise, in those of the mean. */
    static const double errors[] = {
        [SD_MEAN] = 1, [SD_MEDIAN] = 1.2533, [SD_P90] = 1.7094, [SD_P99] = 3.7332};
    double root = sqrt((double)steps->count);
    return (struct sd_measurement){
        .value = all->is_coarse ? steps->mean : steps->score,
        .own_error = errors[all->scored_by] * steps->stdev / root,
        .rounding = steps->resolution / (all->scored_by == SD_MEAN ? root : 1),
    };
}

/* Returns 1 if a run logged the same kind of metric as the first control, 0 if not, or -1. */
static int check_metric(struct sd_measurements *all, const struct sd_measured_run *first,
                        const struct sd_measured_run *run, struct sd_error *err)
{
    const struct sd_step_stats *wanted = &first->summary->steps, *steps = &run->summary->steps;
    if (sd_same(wanted->unit, steps->unit) && wanted->direction == steps->direction) {
        if (!sd_same(wanted->metric, steps->metric) &&
            !sd_warned(&all->warnings, SD_WARN_DIFFERENT_METRICS))
            sd_warn(&all->warnings, SD_WARN_DIFFERENT_METRICS,
                    "%s is scored by '%s' but %s by '%s', which may not time the same thing",
                    first->label, wanted->metric, run->label, steps->metric);
        return 1;
    }
    if (run->arm == SD_CONTROL_ARM)
        return sd_fail(err, "%s is scored by '%s' but %s by '%s'; choose one with --metric",
                       first->label, wanted->metric, run->label, steps->metric);
    struct sd_measured_arm *arm = &all->arms.at[run->arm];
    if (!arm->defect)
        arm->defect = sd_format("it is scored by '%s' and the control by '%s'", steps->metric,
                                wanted->metric);
    return 0;
}

static int measure_steps(const struct measuring *measuring, struct sd_error *err)
{
    struct sd_measurements *all = measuring->all;
    const struct sd_measured_run *first = NULL;
    SD_EACH (run, &all->usable) {
        const struct sd_step_stats *steps = &all->runs.at[*run].summary->steps;
        first = first || !steps->count ? first : &all->runs.at[*run];
        all->is_coarse |= steps->count && steps->coarse && !measuring->scoring->statistic;
    }
    if (!first || first->arm != SD_CONTROL_ARM)
        return 0;
    const struct sd_step_stats *wanted = &first->summary->steps;
    if (!add_score(measuring, wanted->metric, wanted->unit, wanted->direction, err))
        return -1;
    all->scored_by = all->is_coarse ? SD_MEAN : wanted->scored_by;
    all->first_step = wanted->first;
    struct sd_metric mean = {"mean",
                             NULL,
                             all->metrics.at->unit,
                             all->metrics.at->better,
                             SD_USE_GUARD,
                             .guard.rule = SD_GUARD_MEAN};
    SD_EACH (run, &all->usable) {
        const struct sd_step_stats *steps = &all->runs.at[*run].summary->steps;
        int fits = steps->count ? check_metric(all, first, &all->runs.at[*run], err) : 0;
        if (fits < 0)
            return -1;
        SD_EACH (figure, &steps->shown) {
            struct sd_metric like = {figure->label, NULL, figure->unit, .use = SD_USE_SHOWN};
            measure(all, sd_add_metric(all, like), *run,
                    (struct sd_measurement){.value = figure->median});
        }
        if (!fits)
            continue;
        measure(all, all->metrics.at, *run, score_steps(all, steps));
        double pace = steps->pace > 0 ? fmin(steps->pace, DBL_MAX) : steps->median;
        if (all->scored_by == SD_MEDIAN)
            measure(all, sd_add_metric(all, mean), *run, (struct sd_measurement){.value = pace});
        all->first_step = SD_MIN(all->first_step, steps->first);
        all->last_step = SD_MAX(all->last_step, steps->last);
    }
    return 0;
}

/* Wrong results spoil an arm. Of the control they spoil only the cell, since other arms need it. */
static void measure_cell(struct sd_measurements *all, size_t number, const struct sd_cell *cell)
{
    const struct sd_measured_run *run = &all->runs.at[number];
    bool is_control = run->arm == SD_CONTROL_ARM;
    if (cell->defect && is_control)
        sd_warn(&all->warnings, SD_WARN_CONTROL_DEFECT,
                "%s: the control's faulty cells are left out: %s", run->label, cell->defect);
    else if (cell->defect && !all->arms.at[run->arm].defect)
        all->arms.at[run->arm].defect =
            sd_format("%s at %s in %s", cell->defect, cell->cell, run->label);
    struct sd_metric like = {cell->metric, cell->cell, cell->unit, cell->direction,
                             cell->tested ? SD_USE_TESTED : SD_USE_SHOWN};
    struct sd_metric *metric = is_control ? sd_add_metric(all, like) : sd_find_metric(all, like);
    if (metric && cell->value > 0 && !(cell->defect && is_control))
        measure(all, metric, number,
                (struct sd_measurement){.value = cell->value, .rounding = cell->resolution});
}

static int measure_evidence(const struct measuring *measuring, enum evidence evidence,
                            struct sd_error *err)
{
    struct sd_measurements *all = measuring->all;
    if (measuring->experiment->metric)
        return measure_table(measuring, err);
    if (evidence == GPU_SPAN)
        measure_spans(measuring, err);
    if (evidence == SCORES && measure_steps(measuring, err) < 0)
        return -1;
    SD_EACH (run, &all->usable)
        SD_EACH (cell, &all->runs.at[*run].summary->log.cells)
            measure_cell(all, *run, cell);
    sd_measure_counts(all);
    return 0;
}

static int check_size(const struct sd_measurements *all, struct sd_error *err)
{
    if (all->metrics.len * all->runs.len > MEASUREMENT_LIMIT)
        return sd_fail(err, "cells times runs come to more than %zu", MEASUREMENT_LIMIT);
    if (all->metrics.len * all->arms.len * all->arms.at->usable.len > MEASUREMENT_LIMIT)
        return sd_fail(err, "control runs times arms times cells come to more than %zu",
                       MEASUREMENT_LIMIT);
    return 0;
}

int sd_measure_runs(const struct sd_experiment *experiment, const struct sd_scoring *scoring,
                    struct sd_measurements *all, struct sd_error *err)
{
    all->first_step = all->last_step = SD_UNKNOWN;
    place_runs(all);
    enum evidence evidence = assign_runs(all);
    const struct sd_measured_arm *control = &all->arms.at[SD_CONTROL_ARM];
    if (control->usable.len == 0)
        return sd_fail(err, "the control, '%s', has no usable run: %s", control->name,
                       control->failed.len ? all->runs.at[control->failed.at[0]].failure
                                           : "it has no run");
    measure_memory(all);
    SD_EACH (arm, &all->arms)
        SD_EACH (run, &arm->usable)
            sd_push(&all->usable, *run);
    if (measure_evidence(&(struct measuring){experiment, scoring, all}, evidence, err) < 0)
        return -1;
    return check_size(all, err);
}
