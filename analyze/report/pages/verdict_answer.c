/* The answers of a verdict: one for each arm, and a headline where the arms are many. */
#include <ctype.h>
#include <math.h>

#include "analyze/report/pages/verdict.h"

enum {
    MOST_NAMED_ARMS = 3,
    NOTABLE_BYTES = 256 << 20, /* of a change in peak HBM, which must also be 1% of it */
};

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

enum sd_rise sd_rise_in(const struct sd_comparison *comparison)
{
    return sd_rise_of(comparison->metric, comparison->unit,
                      comparison->higher_is_better ? SD_HIGHER_IS_BETTER : SD_LOWER_IS_BETTER);
}

static bool is_mixed(const struct sd_arm *arm)
{
    return arm->results[SD_RESULT_BETTER] > 0 && arm->results[SD_RESULT_WORSE] > 0;
}

/* Returns what must stand beside an arm's verdict, for a reader who reads nothing else. */
static const char *caveat_of(const struct sd_arm *arm)
{
    if (arm->result < SD_RESULT_BETTER)
        return "";
    SD_EACH (check, &arm->guards)
        if (check->tripped && check->metric->guard.rule == SD_GUARD_LOSS)
            return ", but its loss differs";
    bool in_doubt = arm->doubted || arm->guard_open;
    return in_doubt && arm->result != SD_RESULT_INCONCLUSIVE ? ", but in doubt" : "";
}

struct sd_figure sd_arm_title(const struct sd_arm *arm)
{
    return sd_figure("%s%s", is_mixed(arm) ? "mixed" : sd_result_title(arm->result),
                     caveat_of(arm));
}

enum sd_tone sd_arm_tone(const struct sd_arm *arm)
{
    return is_mixed(arm) || *caveat_of(arm) ? SD_TONE_CAUTION : sd_result_tone(arm->result);
}

struct sd_figure sd_mean_gain(const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    bool is_speed = true;
    for (size_t i = 0; i < arm->comparison_count; i++)
        is_speed &=
            sd_rise_in(&verdict->comparisons.at[arm->first_comparison + i]) != SD_RISE_IS_NO_SPEED;
    double gain = arm->mean_gain_pct;
    const char *word = gain < 0 ? is_speed ? "slower" : "worse" : is_speed ? "faster" : "better";
    /* A slowdown is the growth of the time, as it is in a cell. */
    double size = gain < 0 ? 100 * (100 / (100 + gain) - 1) : gain;
    return isfinite(gain) ? sd_figure("%s %s", sd_percent(size).text, word) : sd_figure("-");
}

static void say_clause(struct sd_document *document, const char *clause)
{
    /* A clause that starts with a path or a name keeps its spelling. */
    bool is_word = clause[strspn(clause, "abcdefghijklmnopqrstuvwxyz")] == ' ';
    sd_say_more(document, "%c%s.", is_word ? toupper((unsigned char)*clause) : *clause,
                *clause ? clause + 1 : "");
}

/* Continues a sentence that has just given a change, with what supports the verdict. */
static void say_evidence(struct sd_document *document, const struct sd_verdict *verdict,
                         const struct sd_comparison *comparison)
{
    const struct sd_confidence_interval *interval = &comparison->interval_pct;
    struct sd_figure range = sd_percent_interval(interval->low, interval->high);
    struct sd_figure title = sd_interval_title(verdict);
    if (comparison->result == SD_RESULT_NOT_ENGAGED)
        sd_say_more(document, ", but not because of the intended change");
    else if (comparison->result == SD_RESULT_SAME)
        sd_say_more(document, ", and its %s, %s, is within the margin of %g%%", title.text,
                    range.text, verdict->margin_pct);
    else if (verdict->rule == SD_RULE_SPREAD && comparison->has_beats_spread)
        sd_say_more(document, ", %s than the %s spread of the control's runs",
                    fabs(comparison->change_pct) > comparison->control_spread_pct ? "more"
                                                                                  : "no more",
                    sd_percent(comparison->control_spread_pct).text);
    else if (verdict->rule == SD_RULE_SPREAD || !isfinite(interval->low))
        return;
    else if (interval->low <= 0 && interval->high >= 0)
        sd_say_more(document, ", but that may be noise: the %s is %s", title.text, range.text);
    else
        sd_say_more(document, ", with a %s of %s", title.text, range.text);
}

static void say_comparison(struct sd_document *document, const struct sd_verdict *verdict,
                           const struct sd_comparison *comparison)
{
    if (isnan(comparison->change_pct))
        return;
    bool is_step_time = !comparison->cell && sd_is_step_time(comparison->metric, comparison->unit);
    sd_say_more(
        document, "%s %s", is_step_time ? "Step time" : comparison->metric,
        sd_with_speed(sd_percent_change(comparison->change_pct), sd_rise_in(comparison)).text);
    say_evidence(document, verdict, comparison);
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
        sd_say_more(document, "The largest %s is %s %s%s%s.",
                    result == SD_RESULT_BETTER ? "gain" : "regression", most->metric,
                    sd_with_speed(sd_percent_change(most->change_pct), sd_rise_in(most)).text,
                    most->cell ? " at " : "", most->cell ? most->cell : "");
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
        sd_say_more(document, "; on average %s", sd_mean_gain(verdict, arm).text);
    sd_say_more(document, ".");
    const struct sd_comparison *comparisons = &verdict->comparisons.at[arm->first_comparison];
    say_extreme(document, comparisons, arm->comparison_count, SD_RESULT_WORSE);
    say_extreme(document, comparisons, arm->comparison_count, SD_RESULT_BETTER);
}

static void say_scores(struct sd_document *document, const struct sd_verdict *verdict,
                       const struct sd_arm *arm)
{
    if (arm->comparison_count > 1)
        say_cells(document, verdict, arm);
    else if (arm->result > SD_RESULT_INVALID)
        say_comparison(document, verdict, &verdict->comparisons.at[arm->first_comparison]);
}

static void say_errors(struct sd_document *document, const struct sd_arm *arm)
{
    SD_EACH (rate, &arm->rates)
        if (rate->result == SD_RESULT_BETTER || rate->result == SD_RESULT_WORSE)
            sd_say_more(document, "It logs '%s' %s times per %s, and the control %s times.",
                        rate->text, sd_count(rate->rate).text, rate->per_hour ? "hour" : "run",
                        sd_count(rate->control_rate).text);
}

static bool moves_memory(const struct sd_arm *arm)
{
    return arm->result > SD_RESULT_INVALID && arm->peak_change_bytes != SD_UNKNOWN &&
           llabs(arm->peak_change_bytes) >= SD_MAX(NOTABLE_BYTES, arm->peak_bytes / 100);
}

static void say_engagement(struct sd_document *document, const struct sd_arm *arm)
{
    const struct sd_engagement *engagement = arm->diff ? &arm->diff->engagement : NULL;
    if (!engagement || !engagement->finding || arm->result <= SD_RESULT_INVALID)
        return;
    const char *finding = engagement->finding;
    if (engagement->engaged == SD_ENGAGED_YES && arm->result != SD_RESULT_NOT_ENGAGED)
        sd_say_more(document, "The change engaged: %c%s", tolower((unsigned char)*finding),
                    finding + 1);
    else
        sd_say_more(document, "%s", finding);
    if (engagement->cause)
        sd_say_more(document, "%s", engagement->cause);
}

void sd_say_arm(struct sd_document *document, const struct sd_verdict *verdict,
                const struct sd_arm *arm)
{
    struct sd_figure title = sd_arm_title(arm);
    for (char *letter = title.text; *letter && *letter != ','; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    sd_answer(document, sd_arm_tone(arm), "%s: %s.", arm->name, title.text);
    bool is_not_engaged = arm->result == SD_RESULT_NOT_ENGAGED;
    if (!is_not_engaged)
        say_scores(document, verdict, arm);
    if (arm->reason)
        say_clause(document, arm->reason);
    say_errors(document, arm);
    say_engagement(document, arm);
    if (is_not_engaged)
        say_scores(document, verdict, arm);
    if (arm->diff && arm->result > SD_RESULT_INVALID)
        sd_say_machine_causes(document, arm->diff);
    if (moves_memory(arm))
        sd_say_more(document, "Its peak HBM is %s %s.",
                    sd_bytes(fabs((double)arm->peak_change_bytes)).text,
                    arm->peak_change_bytes > 0 ? "higher" : "lower");
}

static bool has_more_to_say(const struct sd_arm *arm)
{
    const struct sd_engagement *engagement = arm->diff ? &arm->diff->engagement : NULL;
    bool has_errors = false;
    SD_EACH (rate, &arm->rates)
        has_errors |= rate->result == SD_RESULT_BETTER || rate->result == SD_RESULT_WORSE;
    bool blames_machine = arm->diff && (sd_warned(&arm->diff->warnings, SD_WARN_SHARED_GPU) ||
                                        sd_warned(&arm->diff->warnings, SD_WARN_DIFFERENT_CLOCKS));
    return arm->reason || blames_machine || has_errors || moves_memory(arm) ||
           (engagement && engagement->cause) ||
           (arm->comparison_count > 1 && sd_arm_tone(arm) != SD_TONE_PLAIN);
}

void sd_say_notable_arms(struct sd_document *document, const struct sd_verdict *verdict,
                         const sd_ranking *ranking)
{
    SD_EACH (arm, ranking) {
        if (!has_more_to_say(*arm))
            continue;
        sd_say_arm(document, verdict, *arm);
        sd_set_importance(document,
                          sd_arm_tone(*arm) == SD_TONE_PLAIN ? SD_OPTIONAL : SD_IMPORTANT);
    }
}

/* Says "Worse: a, b." of the arms from `first` on that have this title, or only counts them. */
static void say_group(struct sd_document *document, const sd_ranking *ranking, size_t first,
                      const char *title, const char *lead)
{
    struct sd_text names = {0};
    size_t count = 0;
    for (size_t i = first; i < ranking->len; i++)
        if (sd_same(sd_arm_title(ranking->at[i]).text, title) && count++ < MOST_NAMED_ARMS)
            sd_text_printf(&names, "%s%s", names.len ? ", " : "", ranking->at[i]->name);
    sd_say_more(document, "%c%s:", toupper((unsigned char)*lead), lead + 1);
    if (count <= MOST_NAMED_ARMS && sd_arm_tone(ranking->at[first]) != SD_TONE_PLAIN)
        sd_say_more(document, "%s.", names.at);
    else
        sd_say_more(document, "%s arm%s.", sd_count((double)count).text,
                    sd_plural((long long)count));
    free(names.at);
}

/* Says each verdict of the arms after the leader once: those that stand out, or the others. */
static void say_groups(struct sd_document *document, const sd_ranking *ranking, size_t winners,
                       bool stand_out)
{
    struct sd_names titles = {0};
    for (size_t i = winners ? 1 : 0; i < ranking->len; i++) {
        struct sd_figure title = sd_arm_title(ranking->at[i]);
        size_t known = sd_names_count(&titles);
        if ((sd_arm_tone(ranking->at[i]) != SD_TONE_PLAIN) == stand_out &&
            sd_intern(&titles, title.text) == known)
            say_group(document, ranking, i, title.text, i < winners ? "also better" : title.text);
    }
    sd_names_free(&titles);
}

void sd_say_headline(struct sd_document *document, const struct sd_verdict *verdict,
                     const sd_ranking *ranking)
{
    size_t winners = 0;
    while (winners < ranking->len && sd_arm_tone(ranking->at[winners]) == SD_TONE_GOOD)
        winners++;
    struct sd_figure arms = sd_count((double)ranking->len);
    if (winners) {
        sd_answer(document, SD_TONE_GOOD, "%s of %s arms %s %s.", sd_count((double)winners).text,
                  arms.text, winners == 1 ? "is BETTER:" : "are BETTER, led by",
                  ranking->at[0]->name);
        say_scores(document, verdict, ranking->at[0]);
        if (ranking->at[0]->diff)
            sd_say_machine_causes(document, ranking->at[0]->diff);
    } else {
        sd_answer(document, SD_TONE_PLAIN, "NONE of %s arms is clearly better.", arms.text);
    }
    say_groups(document, ranking, winners, true);
    say_groups(document, ranking, winners, false);
}

void sd_say_gate(struct sd_document *document, const struct sd_verdict *verdict)
{
    bool passes = !sd_warned(&verdict->warnings, SD_WARN_GATE_FAILED);
    /* A sweep's report between waves must not pass the gate for arms that have yet to run. */
    const struct sd_measurements *measured = verdict->measured;
    if (passes && !measured->screen.len && measured->setups.len > verdict->arms.len)
        return;
    sd_answer(document, passes ? SD_TONE_GOOD : SD_TONE_BAD,
              passes ? "GATE PASSED." : "GATE FAILED.");
    sd_say_more(
        document,
        passes ? "No arm is more than %g%% worse than the control."
               : "Every arm must be valid, and shown to be at most %g%% worse than the control.",
        verdict->margin_pct);
}
