#include "analyze/run/metric.h"

#include "formats/base/words.h"

/* Leaves the series with the highest priority in `series`, and moves the rest to `other_series`.
 * Step marks are more exact than a speed that is derived from a log's clock. */
static void keep_best(struct sd_log *log, bool has_marks)
{
    struct sd_series *best = NULL;
    SD_EACH (series, &log->series)
        if (series->priority > (best ? best->priority : 0) &&
            !(has_marks && series->derived_from &&
              (series->priority < SD_PRIORITY_ASKED || sd_same(series->metric, "step_time"))))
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
    char *advice = sd_log_advice(&run->log);
    bool is_binary = sd_same(*run->formats.at, "tfevents") || sd_same(*run->formats.at, "wandb");
    if (!metric)
        sd_error_set(err,
                     "no one series is clearly the step time; choose with --metric from: %s%s%s",
                     choices.list, is_binary ? "" : "; ", is_binary ? "" : advice);
    else if (suggestion.best && !suggestion.distance)
        sd_error_set(err, "the series '%s' has no finite value", suggestion.best);
    else if (suggestion.best)
        sd_error_set(err, "no series is named '%s'; did you mean '%s'?", metric, suggestion.best);
    else
        sd_error_set(err, "no series is named '%s'; there are: %s", metric, choices.list);
    free(advice);
    err->kind = metric ? SD_ERROR_NO_SUCH_METRIC : SD_ERROR_OTHER;
    sd_error_prefix(err, "%s", run->path);
}

/* Makes the benchmark's figure of that name the only one that is tested. */
static int choose_field(struct sd_run *run, const char *metric, struct sd_error *err)
{
    struct sd_log *log = &run->log;
    sd_cell_list chosen = {0};
    struct sd_names names = {0};
    SD_EACH (field, log->fields.len ? &log->fields : &log->cells) {
        if (field->direction == SD_DIRECTION_UNKNOWN)
            continue;
        sd_intern(&names, field->metric);
        if (!sd_same_name(sd_slice_of(field->metric), metric))
            continue;
        struct sd_cell cell = *field;
        cell.cell = sd_strdup(cell.cell);
        cell.defect = sd_strdup(cell.defect);
        cell.tested = true;
        sd_push(&chosen, cell);
    }
    struct sd_choices choices = {0};
    for (uint32_t i = 0; i < sd_names_count(&names); i++)
        sd_offer(&choices, sd_name(&names, i));
    sd_names_free(&names);
    if (!chosen.len)
        return sd_fail_as(err, SD_ERROR_NO_SUCH_METRIC,
                          "%s: no result is named '%s'; there are: %s", run->path, metric,
                          choices.list);
    sd_cells_free(&log->cells);
    log->cells = chosen;
    return 0;
}

int sd_run_choose_metric(struct sd_run *run, const struct sd_listing *listing, struct sd_error *err)
{
    struct sd_log *log = &run->log;
    const char *metric = listing->options.metric;
    bool has_marks = run->has_trace || sd_listing_marks(listing, NULL);
    keep_best(log, has_marks);
    if (metric && !log->series.len && log->cells.len && !sd_same(metric, "step_time"))
        return choose_field(run, metric, err);
    if (log->series.len || log->cells.len || sd_fact(&run->facts, SD_FACT_FAILURE))
        return 0;
    /* Step marks must not quietly stand in for a series that the user asked for by name. */
    bool is_asked = metric && !sd_same(metric, "step_time");
    /* nvidia-smi's table has memory but no steps, and a recorded job need not log any. */
    bool has_more = has_marks || run->formats.len > 1 || log->peak_bytes[SD_MEMORY_DEVICE];
    /* A server's log or NCCL's needs no steps either, though its lines may look like them. */
    bool is_of_use = log->counts.len || log->has_nccl_lines || log->logged_calls.buffer_fallbacks;
    if (log->other_series.len && (is_asked || (!has_more && !is_of_use))) {
        explain_refusal(run, metric, err);
        return has_more ? -1 : SD_FOREIGN;
    }
    if (is_asked && run->has_trace)
        return sd_fail(err, "%s: no series is named '%s'; a trace has only step_time", run->path,
                       metric);
    if (!has_more && (log->pattern_hint || !is_of_use) && !listing->is_directory) {
        char *advice = sd_log_advice(log);
        sd_warn(&run->warnings, SD_WARN_NO_STEPS, "found no steps and no cells; %s", advice);
        free(advice);
    }
    return 0;
}
