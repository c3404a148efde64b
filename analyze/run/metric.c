#include "analyze/run/metric.h"

/* Step marks must not quietly stand in for a series that the user asked for by name. */
int sd_run_choose_metric(struct sd_run *run, const struct sd_listing *listing, struct sd_error *err)
{
    const char *metric = listing->options.metric;
    if (!metric || run->log.series.len || run->log.cells.len || sd_same(metric, "step_time"))
        return 0;
    SD_EACH (file, &listing->files)
        if (file->refusal && strstr(file->refusal, "no series is named"))
            return sd_fail(err, "%s", file->refusal);
    if (!run->has_trace || sd_fact(&run->facts, SD_FACT_FAILURE))
        return 0;
    return sd_fail(err, "%s: no series is named '%s'; a trace has only step_time", listing->path,
                   metric);
}
