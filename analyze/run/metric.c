#include "analyze/run/metric.h"

/* Leaves the series with the highest priority in `series`, and moves the rest to `other_series`. */
static void keep_best(struct sd_log *log)
{
    struct sd_series *best = NULL;
    SD_EACH (series, &log->series)
        if (series->priority > (best ? best->priority : 0))
            best = series;
    SD_EACH (series, &log->series)
        if (series != best)
            sd_push(&log->other_series, *series);
    log->series.len = best != NULL;
    if (best)
        *log->series.at = *best;
}

static void explain_refusal(const struct sd_run *run, const char *metric, struct sd_error *err)
{
    struct sd_choices choices = {0};
    struct sd_suggestion suggestion = {.typed = metric ? metric : ""};
    SD_EACH (series, &run->log.other_series) {
        sd_offer(&choices, series->metric);
        sd_suggest(&suggestion, series->metric);
    }
    if (!metric)
        sd_error_set(err, "no one series is clearly the step time; choose with --metric from: %s",
                     choices.list);
    else if (suggestion.best && !suggestion.distance)
        sd_error_set(err, "the series '%s' has no finite value", suggestion.best);
    else if (suggestion.best)
        sd_error_set(err, "no series is named '%s'; did you mean '%s'?", metric, suggestion.best);
    else
        sd_error_set(err, "no series is named '%s'; there are: %s", metric, choices.list);
    err->kind = metric ? SD_ERROR_NO_SUCH_METRIC : SD_ERROR_OTHER;
    sd_error_prefix(err, "%s", run->path);
}

int sd_run_choose_metric(struct sd_run *run, const struct sd_listing *listing, struct sd_error *err)
{
    struct sd_log *log = &run->log;
    const char *metric = listing->options.metric;
    keep_best(log);
    if (log->series.len || log->cells.len || sd_fact(&run->facts, SD_FACT_FAILURE))
        return 0;
    /* Step marks must not quietly stand in for a series that the user asked for by name. */
    bool is_asked = metric && !sd_same(metric, "step_time");
    /* nvidia-smi's table has memory but no steps, and a recorded job need not log any. */
    bool has_more = run->has_trace || run->formats.len > 1 || log->peak_bytes[SD_MEMORY_DEVICE];
    if (log->other_series.len && (is_asked || !has_more)) {
        explain_refusal(run, metric, err);
        return has_more ? -1 : SD_FOREIGN;
    }
    if (is_asked && run->has_trace)
        return sd_fail(err, "%s: no series is named '%s'; a trace has only step_time", run->path,
                       metric);
    return 0;
}
