/* The report of one run. */
#include "analyze/report/results.h"
#include "analyze/report/sections.h"

static void say_steps(struct sd_document *document, const struct sd_step_stats *steps)
{
    static const char *const titles[] = {
        [SD_MEAN] = "Mean", [SD_MEDIAN] = "Median", [SD_P90] = "P90", [SD_P99] = "P99"};
    sd_say_more(document, "%s %s of %s over %s.", titles[steps->scored_by],
                sd_metric_title(steps->metric, steps->unit),
                sd_score(steps->score, steps->unit).text,
                sd_step_range(steps->first, steps->last).text);
    if (steps->stalls.count) {
        const struct sd_point *worst = steps->stalls.worst.at;
        sd_say_more(document, "%s stall%s cost %s of the time; the worst was step %s, at %s.",
                    sd_count((double)steps->stalls.count).text, sd_plural(steps->stalls.count),
                    sd_share(steps->stalls.lost_share).text, sd_ordinal(worst->step).text,
                    sd_score(worst->value, steps->unit).text);
    }
}

static void say_answer(struct sd_document *document, const struct sd_summary *summary)
{
    const char *failure = sd_fact(&summary->facts, SD_FACT_FAILURE);
    const struct sd_gpu_totals *gpu = &summary->gpu;
    sd_answer(document, failure ? SD_TONE_BAD : SD_TONE_PLAIN, "%s:", summary->path);
    if (failure)
        sd_say_more(document, "The run failed: %s.", failure);
    if (summary->steps.count)
        say_steps(document, &summary->steps);
    else if (summary->log.cells.len)
        sd_say_more(document, "A benchmark's results.");
    else
        sd_say_more(document, "It %s no steps.", summary->has_trace ? "marks" : "logs");
    if (gpu->span_ns > 0)
        sd_say_more(document, "The GPU was busy for %s of the traced time on %s rank%s.",
                    sd_share((double)gpu->busy_ns / (double)gpu->span_ns).text,
                    sd_count((double)gpu->ranks).text, sd_plural(gpu->ranks));
    else if (summary->has_trace)
        sd_say_more(document, "Its trace holds no GPU work.");
    sd_say_late_rank(document, NULL, summary);
}

void sd_summary_json(cJSON *json, const struct sd_summary *summary)
{
    sd_add_summary_sections(json, summary);
}

void sd_summary_document(struct sd_document *document, const struct sd_summary *summary)
{
    document->title = sd_strdup("stepdiff summary");
    say_answer(document, summary);
    sd_show_summary_sections(document, summary);
}
