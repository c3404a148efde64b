#include "analyze/run/summary/summary.h"

#include <math.h>

#include "analyze/run/ranks.h"
#include "analyze/run/summary/detailed.h"
#include "analyze/run/summary/inferred.h"
#include "analyze/run/summary/marked.h"
#include "analyze/run/summary/sections.h"
#include "analyze/run/summary/selection.h"

/* The job's own log has the last word on its step times; marks stand in where it has none. */
static int score_steps(const struct sd_run *run, const struct sd_scoring *scoring,
                       struct sd_step_stats *steps, sd_warnings *warnings, struct sd_error *err)
{
    if (run->log.series.len)
        return sd_score_series(run->log.series.at, scoring, false, steps, warnings, err);
    struct sd_series series;
    sd_series_of_marks(run, &series);
    int rc = 0;
    if (sd_series_length(&series))
        rc = sd_score_series(&series, scoring, run->is_window, steps, warnings, err);
    else if (scoring->has_range && run->has_trace)
        rc = sd_fail(err, "the trace marks no steps and its kernels show no clear period, so "
                          "--steps cannot choose any");
    sd_series_free(&series);
    return rc;
}

/* Scores the same steps by the ends of their GPU work. False if none of them has such a time. */
static bool score_by_gpu(const struct sd_run *run, struct sd_scoring scoring,
                         struct sd_step_stats *steps, sd_warnings *warnings)
{
    struct sd_series series;
    struct sd_step_stats paced;
    sd_warnings own = {0};
    struct sd_error none_in_range;
    sd_series_of_gpu_ends(run, &series);
    scoring.has_range = true;
    scoring.has_skip = false;
    scoring.first = steps->first;
    scoring.last = steps->last;
    bool is_scored =
        sd_score_series(&series, &scoring, run->is_window, &paced, &own, &none_in_range) == 0 &&
        paced.count;
    if (is_scored) {
        paced.are_inferred = steps->are_inferred;
        paced.left_out = steps->left_out + steps->count - paced.count;
        /* The name stays, so that this run compares with those whose host does wait. */
        free(paced.metric);
        paced.metric = sd_strdup(steps->metric);
    }
    sd_step_stats_free(is_scored ? steps : &paced);
    sd_warnings_free(is_scored ? warnings : &own);
    if (is_scored) {
        *steps = paced;
        *warnings = own;
    }
    sd_series_free(&series);
    return is_scored;
}

/* The median, over the scored steps, of one of the series of marked.h; or 0. */
static double median_of(void (*fill)(const struct sd_run *, struct sd_series *),
                        const struct sd_run *run, const struct sd_step_stats *steps)
{
    struct sd_series series;
    fill(run, &series);
    struct sd_selection scored = sd_select_steps(&series, steps->first, steps->last, 0);
    double median = scored.count ? sd_selection_median(&scored) : 0;
    sd_selection_free(&scored);
    sd_series_free(&series);
    return median;
}

/*
 * A host that is only a little ahead, or that stalls now and then, shows no lead in the mean. But
 * the GPU work of its typical step outlasts that step, which it cannot if the host waits for it.
 * A profiler's window has so few steps that the two medians differ by a few percent by chance.
 */
static bool is_usually_ahead(const struct sd_run *run, const struct sd_step_stats *steps,
                             double busy)
{
    double least_lead = run->is_window ? 1.1 : 1.005;
    return busy > steps->median && median_of(sd_series_of_gpu_spans, run, steps) > steps->median &&
           median_of(sd_series_of_gpu_ends, run, steps) > least_lead * steps->median;
}

/* A host that queues work and does not wait for it finishes its steps before the GPU does. */
static void keep_real_pace(const struct sd_run *run, const struct sd_scoring *scoring,
                           struct sd_summary *summary, sd_warnings *of_steps)
{
    struct sd_step_stats *steps = &summary->steps;
    double host = steps->mean, busy = sd_per_rank_step(summary, summary->gpu.busy_ns) / 1e9;
    if (!steps->count || summary->gpu.steps != steps->count || !sd_same(steps->unit, "s"))
        return;
    const struct sd_series *logged = run->log.series.len ? run->log.series.at : NULL;
    /* Marks cover all of the host's time, whereas a logged time may cover only part of a step. */
    double least_ratio = logged || run->is_window ? 1.5 : 1.02;
    if (!(busy > least_ratio * host)) {
        if (!is_usually_ahead(run, steps, busy))
            return;
        host = steps->median;
    }
    /* --metric may have asked for a time that is not a step's, such as that of loading data. */
    bool is_step_time =
        !logged || logged->priority < SD_PRIORITY_ASKED || sd_names_step_time(logged->metric);
    double host_median = steps->median;
    summary->is_paced_by_gpu = is_step_time && score_by_gpu(run, *scoring, steps, of_steps);
    /* Once its queue of launches is full, the host keeps the GPU's pace, which surprises nobody. */
    if (summary->is_paced_by_gpu && fabs(steps->median - host_median) < 0.02 * host_median)
        return;
    sd_warn(
        of_steps, SD_WARN_HOST_RUNS_AHEAD,
        "a step takes %.3g ms on the CPU but keeps the GPU busy for %.3g ms, so %s", host * 1e3,
        busy * 1e3,
        summary->is_paced_by_gpu
            ? "steps are timed from the end of one step's GPU work to the end of the next"
            : "this time is not the job's pace; make the job wait for the GPU within each step");
}

static void take_log(struct sd_run *run, struct sd_summary *summary)
{
    summary->log = run->log;
    run->log = (struct sd_log){0};
    sd_log_drop_series(&summary->log);
}

static bool chooses_steps(const struct sd_scoring *scoring)
{
    return scoring->has_range || scoring->has_skip;
}

/* Inferred steps limit the GPU figures, and give warnings, only if the user chooses among them. */
static int score_any_steps(struct sd_run *run, const struct sd_scoring *scoring, bool may_infer,
                           struct sd_step_stats *steps, sd_warnings *warnings, struct sd_error *err)
{
    bool infers = may_infer && sd_has_inferred_steps(run);
    if (infers)
        sd_number_inferred_steps(run);
    else
        sd_forget_inferred_steps(run);
    int rc = score_steps(run, scoring, steps, warnings, err);
    steps->are_inferred = infers && steps->count;
    if (infers && !chooses_steps(scoring)) {
        sd_forget_inferred_steps(run);
        sd_warnings_free(warnings);
    }
    return rc;
}

static void sum_gpu_again(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    SD_EACH (rank, &summary->ranks)
        free(rank->host);
    summary->ranks.len = 0;
    summary->gpu = (struct sd_gpu_totals){0};
    sd_sum_gpu(coverage, summary);
}

static int summarize(struct sd_run *run, const struct sd_scoring *asked, bool may_infer,
                     struct sd_summary *summary, struct sd_error *err)
{
    const struct sd_scoring undisturbed = sd_without_disturbed_steps(run, *asked),
                            *scoring = &undisturbed;
    *summary = (struct sd_summary){.path = sd_strdup(run->path), .has_trace = run->has_trace};
    SD_EACH (format, &run->formats)
        sd_push(&summary->formats, sd_strdup(*format));
    sd_facts_add_all(&summary->facts, &run->facts);
    sd_facts_add_all(&summary->launched, &run->launched);
    sd_facts_add_all(&summary->seen, &run->seen);
    sd_warn_all(&summary->warnings, NULL, &run->warnings);
    sd_warn_of_missing_ranks(run, &summary->warnings);
    /* The steps may be scored twice, so their warnings are kept apart until that is settled. */
    sd_warnings of_steps = {0}, of_coverage = {0};
    if (score_any_steps(run, scoring, may_infer, &summary->steps, &of_steps, err) < 0) {
        sd_warnings_free(&of_steps);
        return sd_fail_within(err, "%s", run->path);
    }
    struct sd_coverage coverage = sd_choose_coverage(run, scoring, &summary->steps, &of_coverage);
    sd_sum_gpu(&coverage, summary);
    keep_real_pace(run, scoring, summary, &of_steps);
    sd_warn_all(&summary->warnings, NULL, &of_steps);
    sd_warn_all(&summary->warnings, NULL, &of_coverage);
    sd_warnings_free(&of_steps);
    sd_warnings_free(&of_coverage);
    if (sd_cover_detailed_steps(&coverage, &summary->warnings))
        sum_gpu_again(&coverage, summary);
    sd_score_other_series(&run->log, &summary->steps);
    sd_sum_breakdowns(&coverage, summary);
    sd_choose_typical_step(&coverage, summary);
    sd_sum_collectives(&coverage, summary);
    sd_sum_memory(run, &summary->memory);
    sd_sum_telemetry(run, summary);
    take_log(run, summary);
    return 0;
}

int sd_summarize(struct sd_run *run, const struct sd_scoring *scoring, struct sd_summary *summary,
                 struct sd_error *err)
{
    return summarize(run, scoring, chooses_steps(scoring), summary, err);
}

int sd_summarize_path(const char *path, const struct sd_read_options *options,
                      const struct sd_scoring *scoring, struct sd_summary *summary,
                      struct sd_error *err)
{
    *summary = (struct sd_summary){0};
    struct sd_run run;
    int rc = sd_run_load(&run, path, options, err);
    if (rc == 0)
        rc = summarize(&run, scoring, true, summary, err);
    sd_run_free(&run);
    return rc;
}
