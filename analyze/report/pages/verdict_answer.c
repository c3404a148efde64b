/* The sentences of a verdict: each arm's answer, what to do next, and how it was judged. */
#include <ctype.h>
#include <math.h>

#include "analyze/report/pages/verdict.h"
#include "analyze/report/results.h"

enum sd_tone sd_result_tone(enum sd_result result)
{
    static const enum sd_tone tones[SD_RESULTS] = {
        [SD_RESULT_FAILED] = SD_TONE_BAD,          [SD_RESULT_INVALID] = SD_TONE_BAD,
        [SD_RESULT_NOT_ENGAGED] = SD_TONE_CAUTION, [SD_RESULT_BETTER] = SD_TONE_GOOD,
        [SD_RESULT_WORSE] = SD_TONE_BAD,
    };
    return tones[result];
}

const char *sd_result_title(enum sd_result result)
{
    return result == SD_RESULT_NOT_ENGAGED ? "not engaged" : sd_result_name(result);
}

struct sd_figure sd_interval_title(const struct sd_verdict *verdict)
{
    return sd_figure("%.10g%% interval", 100 * (1 - verdict->alpha));
}

static void say_clause(struct sd_document *document, const char *clause)
{
    /* A clause that starts with a path or a name keeps its spelling. */
    bool is_word = clause[strspn(clause, "abcdefghijklmnopqrstuvwxyz")] == ' ';
    sd_say_more(document, "%c%s.", is_word ? toupper((unsigned char)*clause) : *clause,
                *clause ? clause + 1 : "");
}

static void say_comparison(struct sd_document *document, const struct sd_verdict *verdict,
                           const struct sd_comparison *comparison)
{
    if (isnan(comparison->change_pct))
        return;
    const struct sd_confidence_interval *interval = &comparison->interval_pct;
    bool spans_zero =
        comparison->result == SD_RESULT_INCONCLUSIVE && interval->low <= 0 && interval->high >= 0;
    bool is_step_time = !comparison->cell && sd_is_step_time(comparison->metric, comparison->unit);
    sd_say_more(document, "%s %s", is_step_time ? "Step time" : comparison->metric,
                sd_percent_change(comparison->change_pct).text);
    if (comparison->result == SD_RESULT_NOT_ENGAGED)
        sd_say_more(document, ", for some other reason");
    else if (comparison->result == SD_RESULT_SAME)
        sd_say_more(document, ", and within %g%% either way", verdict->margin_pct);
    else if (verdict->rule == SD_RULE_SPREAD && comparison->has_beats_spread)
        sd_say_more(document, ", against a spread of %s among the controls",
                    sd_percent(comparison->control_spread_pct).text);
    else if (isfinite(interval->low))
        sd_say_more(document, "%s%s%s", spans_zero ? ", but it may be anything from " : "(",
                    sd_percent_interval(interval->low, interval->high).text, spans_zero ? "" : ")");
    sd_say_more(document, ".");
}

static void say_extreme(struct sd_document *document, const struct sd_comparison *comparisons,
                        size_t count, enum sd_result result)
{
    const struct sd_comparison *most = NULL;
    for (const struct sd_comparison *at = comparisons; at < comparisons + count; at++)
        if (at->result == result && (!most || fabs(at->change_pct) > fabs(most->change_pct)))
            most = at;
    if (most)
        sd_say_more(document, "It %s most at %s (%s %s).",
                    result == SD_RESULT_BETTER ? "wins" : "loses",
                    most->cell ? most->cell : "its steps", most->metric,
                    sd_percent_change(most->change_pct).text);
}

static void say_cells(struct sd_document *document, const struct sd_verdict *verdict,
                      const struct sd_arm *arm)
{
    if (arm->result < SD_RESULT_BETTER)
        return;
    sd_say_more(document, "Of %zu cells:", arm->comparison_count);
    const char *comma = "";
    for (enum sd_result result = 0; result < SD_RESULTS; result++) {
        if (arm->results[result]) {
            sd_say_more(document, "%s%lld %s", comma, (long long)arm->results[result],
                        sd_result_title(result));
            comma = ", ";
        }
    }
    if (isfinite(arm->mean_gain_pct))
        sd_say_more(document, "; the mean gain is %s", sd_percent_change(arm->mean_gain_pct).text);
    sd_say_more(document, ".");
    const struct sd_comparison *comparisons = &verdict->comparisons.at[arm->first_comparison];
    say_extreme(document, comparisons, arm->comparison_count, SD_RESULT_BETTER);
    say_extreme(document, comparisons, arm->comparison_count, SD_RESULT_WORSE);
}

static void say_errors(struct sd_document *document, const struct sd_arm *arm)
{
    SD_EACH (rate, &arm->rates)
        if (rate->result == SD_RESULT_BETTER || rate->result == SD_RESULT_WORSE)
            sd_say_more(document, "Its rate of '%s' is %s per %s, against the control's %s.",
                        rate->text, sd_count(rate->rate).text, rate->per_hour ? "hour" : "run",
                        sd_count(rate->control_rate).text);
}

/* What must stand beside an arm's result, for a reader who reads nothing else. */
static const char *caveat_of(const struct sd_arm *arm)
{
    if (arm->result < SD_RESULT_BETTER)
        return "";
    SD_EACH (check, &arm->guards)
        if (check->tripped && check->metric->guard.rule == SD_GUARD_LOSS)
            return ", but its loss differs";
    bool in_doubt = arm->doubted || arm->guard_open;
    return in_doubt && arm->result != SD_RESULT_INCONCLUSIVE ? ", but a guard doubts it" : "";
}

void sd_say_arm(struct sd_document *document, const struct sd_verdict *verdict,
                const struct sd_arm *arm)
{
    bool is_mixed = arm->results[SD_RESULT_BETTER] > 0 && arm->results[SD_RESULT_WORSE] > 0;
    struct sd_figure result = sd_figure("%s", is_mixed ? "mixed" : sd_result_title(arm->result));
    for (char *letter = result.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    const char *caveat = caveat_of(arm);
    sd_answer(document, is_mixed || *caveat ? SD_TONE_CAUTION : sd_result_tone(arm->result),
              "%s: %s%s.", arm->name, result.text, caveat);
    const struct sd_engagement *engagement = arm->diff ? &arm->diff->engagement : NULL;
    const char *finding =
        engagement && arm->result > SD_RESULT_INVALID ? engagement->finding : NULL;
    if (finding && arm->result == SD_RESULT_NOT_ENGAGED)
        sd_say_more(document, "%s", finding);
    if (arm->comparison_count > 1)
        say_cells(document, verdict, arm);
    else if (arm->result > SD_RESULT_INVALID)
        say_comparison(document, verdict, &verdict->comparisons.at[arm->first_comparison]);
    if (arm->reason)
        say_clause(document, arm->reason);
    say_errors(document, arm);
    if (finding && arm->result != SD_RESULT_NOT_ENGAGED)
        sd_say_more(document, "%s%s", engagement->engaged == SD_ENGAGED_YES ? "It engaged. " : "",
                    finding);
    if (finding && engagement->cause)
        sd_say_more(document, "%s", engagement->cause);
}

void sd_say_advice(struct sd_document *document, const struct sd_verdict *verdict,
                   const struct sd_arm *arm)
{
    int64_t needed = SD_UNKNOWN;
    double detectable = NAN;
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *comparison =
            &verdict->comparisons.at[arm->first_comparison + i];
        if (comparison->result != SD_RESULT_INCONCLUSIVE)
            continue;
        needed = SD_MAX(needed, comparison->runs_needed);
        detectable = fmax(detectable, comparison->detectable_pct);
    }
    if (needed == SD_UNKNOWN)
        return;
    sd_say(document, SD_BLOCK_ITEM, "%s: about %s runs an arm would probably settle %s.", arm->name,
           sd_count((double)needed).text, arm->comparison_count > 1 ? "every cell" : "it");
    if (isfinite(detectable))
        sd_say_more(document,
                    "With the runs so far, only changes of %s or more are likely to be "
                    "detected.",
                    sd_percent(detectable).text);
}

void sd_say_better_design(struct sd_document *document, const struct sd_better_design *design)
{
    if (!design->waves)
        return;
    sd_say(document, SD_BLOCK_ITEM,
           "At a noise of %s, finding a gain of %g%% takes --waves %lld%s: %s runs.",
           sd_percent(design->noise_pct).text, design->gain_pct, (long long)design->waves,
           design->arms > 1
               ? sd_figure(" with %lld arms in every wave", (long long)design->arms).text
               : "",
           sd_count((double)design->runs).text);
    if (design->screen_runs)
        sd_say_more(document,
                    "If the arms are settings that can be combined, --screen --waves %lld is "
                    "cheaper: %s runs.",
                    (long long)design->confirming_waves,
                    sd_count((double)design->screen_runs).text);
}

static void say_assumptions(struct sd_document *document, const struct sd_verdict *verdict)
{
    int64_t runs = verdict->measured->history_runs;
    struct sd_figure noise = sd_percent(verdict->prior_pct);
    if (!isnan(verdict->prior_pct) && runs)
        sd_say_more(document, "This verdict rests on --history, whose %s runs differ by %s%s.",
                    sd_count((double)runs).text, verdict->has_cells ? "up to " : "", noise.text);
    else if (!isnan(verdict->prior_pct))
        sd_say_more(document, "This verdict rests on --noise: that runs differ by %s.", noise.text);
    if (verdict->steady)
        sd_say_more(document, "It assumes that the control does not drift (--steady), and compares "
                              "each arm with all its runs.");
    bool is_pooled = false;
    SD_EACH (comparison, &verdict->comparisons)
        is_pooled |= comparison->contrast.sharers > 1 && comparison->runs > 1;
    if (is_pooled)
        sd_say_more(document, "Arms of few runs share one estimate of the noise.");
}

void sd_say_method(struct sd_document *document, const struct sd_verdict *verdict)
{
    sd_say(document, SD_BLOCK_NOTE, "%s", "");
    if (verdict->measured->first_step != SD_UNKNOWN)
        sd_say_more(
            document, "A run's score is its %s %s over %s%s.",
            sd_statistic_name(verdict->measured->scored_by), verdict->measured->metrics.at[0].name,
            sd_step_range(verdict->measured->first_step, verdict->measured->last_step).text,
            verdict->measured->is_coarse ? ", since a log rounds too coarsely for a median" : "");
    if (verdict->arms.at[0].runs > 2)
        sd_say_more(document, "An arm shows its median run; changes are those of geometric means.");
    say_assumptions(document, verdict);
    bool within_waves = false;
    double order_effect = NAN, detectable = NAN;
    SD_EACH (comparison, &verdict->comparisons) {
        within_waves |= comparison->within_waves;
        order_effect = isnan(order_effect) ? comparison->order_effect_pct : order_effect;
        if (comparison->result != SD_RESULT_INCONCLUSIVE && comparison->result >= SD_RESULT_BETTER)
            detectable = fmax(detectable, comparison->detectable_pct);
    }
    if (within_waves)
        sd_say_more(document, "Arms are compared with the controls of their own waves.");
    if (!isnan(order_effect) && verdict->comparisons.len == 1)
        sd_say_more(document, "Running one place later changed a score by %s, which is taken out.",
                    sd_percent_change(order_effect).text);
    else if (!isnan(order_effect))
        sd_say_more(document, "The effect of a run's place in its wave is taken out.");
    if (verdict->rule == SD_RULE_SPREAD)
        sd_say_more(document, "An arm wins or loses by beating the spread of the controls, a rule "
                              "that sets no bound on false verdicts.");
    else
        sd_say_more(document, "The chance of any false better or worse here is at most %g%%%s.",
                    100 * verdict->alpha,
                    verdict->design.sequential ? ", however often one looks" : "");
    if (isfinite(detectable) && verdict->rule != SD_RULE_SPREAD)
        sd_say_more(document, "The decided arms had runs enough to find a change of %s.",
                    sd_percent(detectable).text);
}
