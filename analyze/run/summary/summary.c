#include "analyze/run/summary/summary.h"

#include "analyze/run/ranks.h"
#include "analyze/run/summary/sections.h"

/* The job's own log has the last word on its step times; marks stand in where it has none. */
static int score_steps(const struct sd_run *run, const struct sd_scoring *scoring,
                       struct sd_summary *summary, struct sd_error *err)
{
    if (run->log.series.len)
        return sd_score_log(&run->log, scoring, false, &summary->steps, &summary->warnings, err);
    struct sd_series series;
    sd_series_of_marks(run, &series);
    int rc = 0;
    if (sd_series_length(&series))
        rc = sd_score_series(&series, scoring, run->is_window, &summary->steps, &summary->warnings,
                             err);
    else if (scoring->has_range && run->has_trace)
        rc = sd_fail(err, "the trace marks no steps, so --steps cannot choose any");
    sd_series_free(&series);
    return rc;
}

static void take_log(struct sd_run *run, struct sd_summary *summary)
{
    summary->log = run->log;
    run->log = (struct sd_log){0};
    sd_log_drop_series(&summary->log);
}

int sd_summarize(struct sd_run *run, const struct sd_scoring *scoring, struct sd_summary *summary,
                 struct sd_error *err)
{
    *summary = (struct sd_summary){.path = sd_strdup(run->path), .has_trace = run->has_trace};
    SD_EACH (format, &run->formats)
        sd_push(&summary->formats, sd_strdup(*format));
    sd_facts_add_all(&summary->facts, &run->facts);
    sd_facts_add_all(&summary->launched, &run->launched);
    sd_facts_add_all(&summary->seen, &run->seen);
    sd_warn_all(&summary->warnings, NULL, &run->warnings);
    sd_warn_of_missing_ranks(run, &summary->warnings);
    if (score_steps(run, scoring, summary, err) < 0)
        return sd_fail_within(err, "%s", run->path);
    sd_score_other_series(&run->log, &summary->steps);

    struct sd_coverage coverage =
        sd_choose_coverage(run, scoring, &summary->steps, &summary->warnings);
    sd_sum_gpu(&coverage, summary);
    sd_sum_breakdowns(&coverage, summary);
    sd_sum_collectives(&coverage, summary);
    sd_sum_memory(run, &summary->memory);
    take_log(run, summary);
    return 0;
}

int sd_summarize_path(const char *path, const struct sd_read_options *options,
                      const struct sd_scoring *scoring, struct sd_summary *summary,
                      struct sd_error *err)
{
    *summary = (struct sd_summary){0};
    struct sd_run run;
    int rc = sd_run_load(&run, path, options, err);
    if (rc == 0)
        rc = sd_summarize(&run, scoring, summary, err);
    sd_run_free(&run);
    return rc;
}
