/* The report of one run. */
#include "analyze/report/results.h"
#include "analyze/report/sections.h"

static void say_steps(struct sd_document *document, const struct sd_step_stats *steps)
{
    sd_say_more(document, "The %s %s is %s, over %s.", sd_statistic_name(steps->scored_by),
                sd_metric_title(steps->metric, steps->unit),
                sd_score(steps->score, steps->unit).text,
                sd_step_range(steps->first, steps->last).text);
    sd_say_if_inferred(document, steps->are_inferred);
    if (steps->stalls.count) {
        const struct sd_point *worst = steps->stalls.worst.at;
        sd_say_more(document,
                    "%s stalled step%s cost %s of the time; the worst was step %s, at %s.",
                    sd_count((double)steps->stalls.count).text, sd_plural(steps->stalls.count),
                    sd_share(steps->stalls.lost_share).text, sd_ordinal(worst->step).text,
                    sd_score(worst->value, steps->unit).text);
    }
}

static void say_gpu_time(struct sd_document *document, const struct sd_summary *summary)
{
    const struct sd_gpu_totals *gpu = &summary->gpu;
    sd_say_more(document, "%sGPU time on %s rank%s is",
                summary->steps.count && !gpu->steps ? "Over the whole trace, start-up included, "
                                                    : "",
                sd_count((double)gpu->ranks).text, sd_plural(gpu->ranks));
    const char *comma = "";
    for (enum sd_part part = 0; part < SD_PARTS; part++) {
        if (!gpu->part_ns[part])
            continue;
        sd_say_more(document, "%s%s %s", comma,
                    sd_share((double)gpu->part_ns[part] / (double)gpu->span_ns).text,
                    sd_part_title(part));
        comma = ", ";
    }
    sd_say_more(document, ".");
    sd_say_main_idle_cause(document, summary);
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
        sd_say_more(document, "It holds a benchmark's results.");
    else
        sd_say_more(document, summary->has_trace
                                  ? "It marks no steps, and its kernels show no clear period."
                                  : "It logs no steps.");
    if (gpu->span_ns > 0)
        say_gpu_time(document, summary);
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
