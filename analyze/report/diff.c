/* The report of two runs. It describes them, and gives no verdict. */
#include <math.h>

#include "analyze/report/results.h"
#include "analyze/report/sections.h"

static const double LEAST_DISAGREEMENT_PCT = 5;

void sd_engagement_json(cJSON *json, const struct sd_engagement *engagement)
{
    bool expected = engagement->expected;
    if (engagement->engaged == SD_ENGAGED_UNKNOWN)
        sd_json_add_null(json, "engaged");
    else
        sd_json_add_bool(json, "engaged", engagement->engaged == SD_ENGAGED_YES);
    sd_json_add_real(json, "engaged_share", expected ? engagement->share : NAN);
    sd_json_add_real(json, "control_share", expected ? engagement->control_share : NAN);
    sd_json_add_real(json, "engaged_byte_share", expected ? engagement->byte_share : NAN);
    sd_json_add_text(json, "expected", engagement->expected);
    sd_json_add_text(json, "asked_by", engagement->asked_by);
    sd_json_add_text(json, "evidence", engagement->evidence);
    sd_json_add_integer(json, "buffer_fallbacks",
                        engagement->buffer_fallbacks > 0 ? engagement->buffer_fallbacks
                                                         : SD_UNKNOWN);
    sd_json_add_text(json, "finding", engagement->finding);
    sd_json_add_text(json, "cause", engagement->cause);
}

static void add_side(cJSON *parent, const char *key, const struct sd_summary *summary)
{
    cJSON *json = sd_json_report("summary", &summary->warnings);
    sd_summary_json(json, summary);
    cJSON_AddItemToObject(parent, key, json);
}

void sd_diff_json(cJSON *json, const struct sd_diff *diff)
{
    sd_engagement_json(json, &diff->engagement);
    sd_add_change_sections(json, diff,
                           &(struct sd_sides){.most_rows = SIZE_MAX, .are_single_runs = true});
    add_side(json, "base", diff->base);
    add_side(json, "new", diff->new);
}

static void say_obstacles(struct sd_document *document, const struct sd_diff *diff)
{
    const struct sd_engagement *engagement = &diff->engagement;
    if (diff->comparability.obstacle) {
        sd_answer(document, SD_TONE_BAD, "NOT COMPARABLE:");
        sd_say_more(document, "%s. The figures below therefore do not measure a change to the job.",
                    diff->comparability.obstacle);
    }
    if (!engagement->finding)
        return;
    if (engagement->engaged == SD_ENGAGED_UNKNOWN)
        sd_answer(document, SD_TONE_CAUTION, "ENGAGEMENT UNKNOWN.");
    else if (engagement->engaged == SD_ENGAGED_NO)
        sd_answer(document, SD_TONE_CAUTION, "NOT ENGAGED.");
    else
        sd_answer(document, SD_TONE_GOOD, engagement->share < 1 ? "PARTLY ENGAGED." : "ENGAGED.");
    sd_say_more(document, "%s", engagement->finding);
    if (engagement->cause)
        sd_say_more(document, "%s", engagement->cause);
}

/* A median ignores stalls, so it can hide a job that takes far longer. */
static bool mean_disagrees(const struct sd_diff *diff)
{
    double apart_pct = fabs(sd_change_pct(diff->mean) - diff->change_pct);
    return diff->scored_by == SD_MEDIAN && sd_same(diff->base->steps.unit, "s") &&
           apart_pct > fmax(LEAST_DISAGREEMENT_PCT, fabs(diff->change_pct) / 2);
}

static void say_scores(struct sd_document *document, const struct sd_diff *diff)
{
    const struct sd_step_stats *base = &diff->base->steps;
    const char *metric = sd_is_step_time(base->metric, base->unit) ? "Step time" : base->metric;
    enum sd_rise rise = sd_rise_of(base->metric, base->unit, base->direction);
    struct sd_figure change = sd_with_speed(sd_percent_change(diff->change_pct), rise);
    struct sd_scale scale = sd_score_scale(diff->score.base, base->unit);
    if (!mean_disagrees(diff)) {
        sd_answer(document, SD_TONE_PLAIN, "%s %s:", metric, change.text);
        sd_say_more(document, "from %s to %s.", sd_scaled(diff->score.base, scale).text,
                    sd_scaled(diff->score.new, scale).text);
        return;
    }
    sd_answer(document, SD_TONE_CAUTION, "%s %s by the median, but %s by the mean.", metric,
              change.text, sd_with_speed(sd_percent_change(sd_change_pct(diff->mean)), rise).text);
    sd_say_more(document,
                "The median went from %s to %s, and the mean, which counts stalls, from %s to %s.",
                sd_scaled(diff->score.base, scale).text, sd_scaled(diff->score.new, scale).text,
                sd_scaled(diff->mean.base, scale).text, sd_scaled(diff->mean.new, scale).text);
}

static void say_change(struct sd_document *document, const struct sd_diff *diff,
                       const struct sd_sides *sides)
{
    const struct sd_step_stats *base = &diff->base->steps, *new = &diff->new->steps;
    if (!isnan(diff->change_pct)) {
        say_scores(document, diff);
        sd_say_if_inferred(document, base->are_inferred || new->are_inferred);
    } else if (diff->cells.len) {
        sd_answer(document, SD_TONE_PLAIN, "Two benchmarks");
        sd_say_more(document, "are compared cell by cell below.");
    } else {
        sd_answer(document, SD_TONE_PLAIN, "There are no steps to compare.");
        if (!base->count != !new->count)
            sd_say_more(document, "Only the %s run has any.", base->count ? "base" : "new");
    }
    sd_say_machine_causes(document, diff);
    if (diff->has_gpu)
        sd_say_split(document, diff, NULL);
    sd_say_idle_cause(document, diff, sides);
    sd_say_largest_work(document, diff);
    sd_say(document, SD_BLOCK_SENTENCES, "%s", "");
    sd_set_importance(document, SD_IMPORTANT);
    sd_say_late_rank(document, "base", diff->base);
    sd_say_late_rank(document, "new", diff->new);
}

void sd_show_diff(struct sd_document *document, const struct sd_diff *diff)
{
    const struct sd_sides sides = {"base", "new", .most_rows = SD_MOST_SHOWN_ROWS,
                                   .are_single_runs = true};
    say_obstacles(document, diff);
    say_change(document, diff, &sides);
    sd_show_change_sections(document, diff, &sides);
    if (diff->scored_by == SD_MEAN && (diff->base->steps.coarse || diff->new->steps.coarse))
        sd_say(document, SD_BLOCK_NOTE,
               "A log rounds too coarsely for a median, so the change is that of the means.");
}

void sd_diff_document(struct sd_document *document, const struct sd_diff *diff)
{
    document->title = sd_strdup("stepdiff diff");
    sd_show_diff(document, diff);
    sd_say(
        document, SD_BLOCK_NOTE,
        "Two single runs cannot tell a change from noise. For that, give several runs of each to "
        "stepdiff verdict.");
    sd_set_importance(document, SD_ESSENTIAL);
}
