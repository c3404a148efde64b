/* What a verdict rests on, what to do next, and how it was judged. */
#include <math.h>

#include "analyze/report/pages/in_run.h"
#include "analyze/report/pages/verdict.h"
#include "analyze/report/results.h"

enum {
    MOST_NAMED_ARMS = 12,
    FEW_RUNS = 3, /* fewer give a very rough estimate of the noise */
};

static void say_spread_rule(struct sd_document *document, const struct sd_verdict *verdict)
{
    sd_say_more(document, "These verdicts use --rule spread, which does not limit false verdicts.");
    if (!isnan(verdict->spread_false_rate))
        sd_say_more(document,
                    "In a simulation of these runs with no real change, it called some arm better "
                    "or worse %.0f%% of the time.",
                    100 * verdict->spread_false_rate);
}

/* A brief keeps these sentences, because a reader who lacks them would trust the answer too far. */
void sd_say_conditions(struct sd_document *document, const struct sd_verdict *verdict)
{
    sd_say(document, SD_BLOCK_SENTENCES, "%s", "");
    sd_set_importance(document, SD_ESSENTIAL);
    if (verdict->rule == SD_RULE_SPREAD)
        say_spread_rule(document, verdict);
    sd_say_in_run_scope(document, verdict);
    int64_t runs = verdict->measured->history_runs;
    struct sd_figure noise = sd_percent(verdict->prior_pct);
    if (!isnan(verdict->prior_pct) && runs)
        sd_say_more(document,
                    "This verdict rests on --history, whose %s runs have a noise of %s%s.",
                    sd_count((double)runs).text, verdict->has_cells ? "up to " : "", noise.text);
    else if (!isnan(verdict->prior_pct))
        sd_say_more(document, "This verdict rests on --noise, which gives %s between runs.",
                    noise.text);
    if (verdict->steady)
        sd_say_more(document, "It is assumed that the control does not drift (--steady).");
}

/* Returns the runs that the arm's inconclusive cells need, and raises `detectable` to theirs. */
static int64_t runs_needed(const struct sd_verdict *verdict, const struct sd_arm *arm,
                           double *detectable)
{
    int64_t needed = SD_UNKNOWN;
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *cell = &verdict->comparisons.at[arm->first_comparison + i];
        if (cell->result != SD_RESULT_INCONCLUSIVE || cell->runs_needed == SD_UNKNOWN)
            continue;
        needed = SD_MAX(needed, cell->runs_needed);
        *detectable = fmax(*detectable, cell->detectable_pct);
    }
    return needed;
}

static void say_runs_needed(struct sd_document *document, const struct sd_verdict *verdict,
                            const sd_ranking *ranking)
{
    struct sd_text list = {0};
    size_t count = 0;
    double detectable = NAN;
    SD_EACH (arm, ranking) {
        int64_t needed = runs_needed(verdict, *arm, &detectable);
        if (needed != SD_UNKNOWN && count++ < MOST_NAMED_ARMS)
            sd_text_printf(&list, "%s%s%s%s%s", list.len ? ", " : "", sd_count((double)needed).text,
                           list.len ? "" : " runs per arm", ranking->len > 1 ? " for " : "",
                           ranking->len > 1 ? (*arm)->name : "");
    }
    if (!count)
        return;
    sd_say(document, SD_BLOCK_ITEM,
           "At the change measured so far, a verdict%s%s would take about %s%s.",
           verdict->has_cells ? " in every cell" : "",
           verdict->rule == SD_RULE_SPREAD ? " by the default rule" : "", list.at,
           count > MOST_NAMED_ARMS ? ", and so on" : "");
    sd_set_importance(document, SD_IMPORTANT);
    free(list.at);
    if (verdict->rule == SD_RULE_SPREAD)
        return;
    if (detectable >= 100)
        sd_say_more(document, "With the runs so far, even a very large change could be missed.");
    else if (isfinite(detectable))
        sd_say_more(document,
                    "With the runs so far, only changes of %s or more are likely to be detected.",
                    sd_percent(detectable).text);
}

static void say_known_noise_helps(struct sd_document *document, const struct sd_verdict *verdict)
{
    bool has_few_runs = false;
    SD_EACH (comparison, &verdict->comparisons)
        has_few_runs |= comparison->result == SD_RESULT_INCONCLUSIVE &&
                        !isnan(comparison->change_pct) &&
                        SD_MIN(comparison->runs, comparison->control_runs) < FEW_RUNS;
    if (!has_few_runs || !isnan(verdict->prior_pct) || verdict->design.in_run ||
        verdict->rule == SD_RULE_SPREAD || sd_warned(&verdict->warnings, SD_WARN_PRIOR_DROPPED) ||
        sd_warned(&verdict->warnings, SD_WARN_HISTORY_UNUSED))
        return;
    sd_say(document, SD_BLOCK_ITEM,
           "If you know this job's noise between runs, give it with --noise, or give earlier runs "
           "with --history. Fewer runs then suffice.");
    sd_set_importance(document, SD_IMPORTANT);
}

/* Teams that judge by the spread of their controls want to know what that rule would say. */
static void say_other_rule(struct sd_document *document, const struct sd_verdict *verdict,
                           const sd_ranking *ranking)
{
    struct sd_text names = {0};
    size_t count = 0;
    SD_EACH (arm, ranking)
        if ((*arm)->result == SD_RESULT_INCONCLUSIVE &&
            verdict->comparisons.at[(*arm)->first_comparison].beats_spread &&
            count++ < MOST_NAMED_ARMS)
            sd_text_printf(&names, "%s%s", names.len ? ", " : "", (*arm)->name);
    if (count)
        sd_say(
            document, SD_BLOCK_ITEM,
            "A gain larger than the control's spread, which --rule spread would accept, was seen "
            "for %s%s. Noise alone often does that, so run %s again.",
            names.at, count > MOST_NAMED_ARMS ? " and others" : "", count > 1 ? "them" : "it");
    free(names.at);
}

static void say_waves(struct sd_document *document, const struct sd_better_design *design)
{
    sd_say(document, SD_BLOCK_ITEM,
           "With %s noise between runs, detecting a gain of %g%% takes %s runs: sweep --waves "
           "%lld%s.",
           sd_percent(design->noise_pct).text, design->gain_pct,
           sd_count((double)design->runs).text, (long long)design->waves,
           design->arms > 1
               ? sd_figure(", with %lld arms in every wave", (long long)design->arms).text
               : "");
    sd_set_importance(document, SD_OPTIONAL);
    if (design->screen_runs)
        sd_say_more(document,
                    "If the arms are settings that can be combined, --screen --waves %lld takes "
                    "only %s runs.",
                    (long long)design->confirming_waves,
                    sd_count((double)design->screen_runs).text);
}

void sd_say_better_design(struct sd_document *document, const struct sd_better_design *design)
{
    if (design->waves)
        say_waves(document, design);
    if (design->suits_in_run) {
        sd_say_in_run_hint(document);
        sd_set_importance(document, SD_OPTIONAL);
    }
}

void sd_say_advice(struct sd_document *document, const struct sd_verdict *verdict,
                   const sd_ranking *ranking)
{
    size_t heading = document->blocks.len;
    sd_say(document, SD_BLOCK_HEADING, "What to do next");
    say_runs_needed(document, verdict, ranking);
    say_known_noise_helps(document, verdict);
    if (verdict->rule != SD_RULE_SPREAD && !verdict->has_cells)
        say_other_rule(document, verdict, ranking);
    sd_say_better_design(document, &verdict->better_design);
    size_t first = document->blocks.len;
    sd_say_in_run_advice(document, verdict);
    /* The last two blocks may be the settings to adopt and the command, which matter most. */
    for (size_t i = first; i < document->blocks.len; i++)
        document->blocks.at[i].importance =
            i + 2 < document->blocks.len ? SD_OPTIONAL : SD_IMPORTANT;
    sd_hide_if_empty(document, heading);
}

static void say_scoring(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_measurements *measured = verdict->measured;
    if (measured->first_step != SD_UNKNOWN)
        sd_say_more(document, "A run's score is its %s %s over %s%s.",
                    sd_statistic_name(measured->scored_by), measured->metrics.at[0].name,
                    sd_step_range(measured->first_step, measured->last_step).text,
                    measured->is_coarse ? ", because a log rounds too coarsely for a median" : "");
    if (verdict->arms.at[SD_CONTROL_ARM].runs > 2)
        sd_say_more(document, "The table gives each arm's median score, while a change compares "
                              "geometric means.");
}

void sd_say_method(struct sd_document *document, const struct sd_verdict *verdict)
{
    sd_say(document, SD_BLOCK_NOTE, "%s", "");
    say_scoring(document, verdict);
    bool within_waves = false, is_pooled = false;
    double order_effect = NAN, detectable = NAN;
    SD_EACH (comparison, &verdict->comparisons) {
        within_waves |= comparison->within_waves;
        is_pooled |= comparison->contrast.sharers > 1 && comparison->runs > 1;
        order_effect = isnan(order_effect) ? comparison->order_effect_pct : order_effect;
        if (comparison->result != SD_RESULT_INCONCLUSIVE && comparison->result >= SD_RESULT_BETTER)
            detectable = fmax(detectable, comparison->detectable_pct);
    }
    if (within_waves && verdict->has_cells)
        sd_say_more(document, "Each change is against the control's runs in the same wave.");
    if (!isnan(order_effect) && verdict->comparisons.len == 1)
        sd_say_more(document,
                    "Running one position later in a wave changed a score by %s, and the change "
                    "is corrected for that.",
                    sd_percent_change(order_effect).text);
    else if (!isnan(order_effect))
        sd_say_more(document, "Changes are corrected for each run's position in its wave.");
    if (verdict->rule == SD_RULE_SPREAD) {
        sd_say_more(document, "An arm is better or worse if its change exceeds the control's "
                              "spread, which is (max - min) / median of the control's runs.");
        return;
    }
    if (is_pooled)
        sd_say_more(document, "Arms with few runs share one estimate of the noise.");
    sd_say_more(
        document,
        "The chance that noise caused any verdict of better or worse here is at most %g%%%s.",
        100 * verdict->alpha,
        verdict->design.sequential ? ", even if it is checked after every wave" : "");
    if (detectable < 100)
        sd_say_more(document, "The arms with a verdict had enough runs to detect a change of %s.",
                    sd_percent(detectable).text);
}
