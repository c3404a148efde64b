/* From estimates to intervals and words, with one alpha for the whole report. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"
#include "formats/io/text/words.h"

static const double LARGEST_LOGARITHM = 700;

static const char *const word_names[SD_WORDS] = {
    "failed", "invalid", "not_engaged", "better", "worse", "same", "inconclusive",
};

const char *sd_word_name(enum sd_word word)
{
    return word_names[word];
}

static int refuse_word(struct sd_slice word, struct sd_error *err)
{
    char *typed = sd_slice_dup(word);
    struct sd_suggestion suggestion = {.typed = typed};
    for (int i = 0; i < SD_WORDS; i++)
        sd_suggest(&suggestion, word_names[i]);
    if (suggestion.best)
        sd_error_set(err, "'%s' is no verdict; did you mean '%s'?", typed, suggestion.best);
    else
        sd_error_set(err,
                     "'%s' is none of better, worse, same, inconclusive, not_engaged, invalid "
                     "and failed",
                     typed);
    free(typed);
    return -1;
}

int sd_parse_words(const char *text, unsigned *words, struct sd_error *err)
{
    do {
        struct sd_slice typed = {text, strcspn(text, ",")};
        int word = 0;
        while (word < SD_WORDS && !sd_same_name(typed, word_names[word]))
            word++;
        if (word == SD_WORDS)
            return refuse_word(typed, err);
        *words |= 1U << word;
        text += typed.len;
    } while (*text++);
    return 0;
}

static bool is_claim(enum sd_word word)
{
    return word == SD_WORD_BETTER || word == SD_WORD_WORSE;
}

bool sd_verdict_has_word(const struct sd_verdict *verdict, unsigned words)
{
    unsigned found = 0;
    SD_EACH (comparison, &verdict->comparisons)
        found |= 1U << comparison->word;
    SD_EACH (arm, &verdict->arms)
        SD_EACH (rate, &arm->rates)
            found |= is_claim(rate->word) ? 1U << rate->word : 0;
    return (found & words) != 0;
}

void sd_rule_out(struct sd_arm *arm, enum sd_word word, char *reason)
{
    if (sd_is_ruled_out(arm)) {
        free(reason);
        return;
    }
    arm->word = word;
    arm->reason = reason;
}

static bool is_tested(const struct sd_rate *rate)
{
    return rate->is_error && !isnan(rate->p_value);
}

/*
 * Alpha is shared by the tests that could make a claim. In a sequential sweep every arm keeps its
 * share whatever becomes of it, or an early word would depend on later waves.
 */
static size_t count_tests(const struct sd_judging *judging)
{
    const struct sd_verdict *verdict = judging->verdict;
    size_t tests = 0, rate_tests = 0, questions = 0;
    SD_EACH (question, &judging->questions)
        questions += question->tested;
    for (size_t i = 0; i < verdict->comparisons.len; i++)
        tests += !sd_is_ruled_out(&verdict->arms.at[verdict->comparisons.at[i].arm]) &&
                 !isnan(judging->contrasts.at[i].error);
    SD_EACH (arm, &verdict->arms)
        SD_EACH (rate, &arm->rates)
            rate_tests += is_tested(rate) && !sd_is_ruled_out(arm);
    if (verdict->sequential)
        tests = questions *
                SD_MAX(verdict->arms.len - 1, (size_t)judging->experiment->design.planned_arms);
    return SD_MAX(tests + rate_tests, 1);
}

static enum sd_word word_for_change(bool grew, bool higher_is_better)
{
    return grew == higher_is_better ? SD_WORD_BETTER : SD_WORD_WORSE;
}

static enum sd_word word_of(const struct sd_verdict *verdict,
                            const struct sd_comparison *comparison)
{
    const struct sd_confidence_interval *interval = &comparison->interval_pct;
    bool stands_out = verdict->rule == SD_RULE_SPREAD
                          ? fabs(comparison->change_pct) > comparison->control_spread_pct
                          : interval->low > 0 || interval->high < 0;
    if (stands_out)
        return word_for_change(comparison->change_pct > 0, comparison->higher_is_better);
    if (interval->low >= -verdict->margin_pct && interval->high <= verdict->margin_pct)
        return SD_WORD_SAME;
    return SD_WORD_INCONCLUSIVE;
}

/* With one degree of freedom and many tests, an end of an interval could overflow. */
static double pct_of(double logarithm)
{
    return 100 * expm1(logarithm > LARGEST_LOGARITHM ? LARGEST_LOGARITHM : logarithm);
}

static void decide_comparison(const struct sd_verdict *verdict, const struct sd_contrast *contrast,
                              struct sd_risk risk, struct sd_comparison *comparison)
{
    struct sd_inference inference = sd_infer(contrast, risk);
    comparison->interval_pct.low = pct_of(contrast->difference - inference.half_width);
    comparison->interval_pct.high = pct_of(contrast->difference + inference.half_width);
    comparison->p_value = inference.p_value;
    comparison->detectable_pct = pct_of(inference.detectable);
    const struct sd_arm *arm = &verdict->arms.at[comparison->arm];
    comparison->word = sd_is_ruled_out(arm) ? arm->word : word_of(verdict, comparison);
    if (comparison->word == SD_WORD_INCONCLUSIVE)
        comparison->runs_needed = sd_runs_needed(contrast, risk, log1p(verdict->margin_pct / 100));
}

static void decide_rates(const struct sd_verdict *verdict, struct sd_risk risk, struct sd_arm *arm)
{
    SD_EACH (rate, &arm->rates) {
        if (!is_tested(rate))
            continue;
        rate->p_value = sd_adjusted_p(rate->p_value, risk, (size_t)arm->runs);
        if (rate->p_value < verdict->alpha && !sd_is_ruled_out(arm))
            rate->word = word_for_change(rate->rate > rate->control_rate, false);
    }
}

/* Worse outweighs better, and both outweigh doubt. */
static enum sd_word overall_word(const struct sd_arm *arm)
{
    unsigned words = 0;
    for (int word = 0; word < SD_WORDS; word++)
        words |= arm->words[word] > 0 ? 1U << word : 0;
    SD_EACH (rate, &arm->rates)
        words |= is_claim(rate->word) ? 1U << rate->word : 0;
    static const enum sd_word ranking[] = {SD_WORD_WORSE, SD_WORD_BETTER, SD_WORD_INCONCLUSIVE};
    for (size_t i = 0; i < SD_COUNT(ranking); i++)
        if (words & 1U << ranking[i])
            return ranking[i];
    return SD_WORD_SAME;
}

static char *doubt_of(const struct sd_verdict *verdict, const struct sd_comparison *comparison,
                      const struct sd_contrast *contrast)
{
    if (isnan(comparison->change_pct))
        return NULL;
    if (verdict->sequential && contrast->shared_waves < SD_FIRST_LOOK)
        return sd_strdup("a sweep that looks after every wave decides nothing before the third");
    if (isnan(contrast->error))
        return sd_strdup("one run against one says nothing of the noise between runs");
    if (contrast->limited_by_steps)
        return sd_strdup("the steps of a lone run vary too much, so run it again");
    return NULL;
}

/* Where the logs hold nothing but counts, an arm's one entry speaks of its errors. */
static void judge_by_errors(const struct sd_arm *arm, struct sd_comparison *comparison)
{
    comparison->score = comparison->control_score = 0;
    SD_EACH (rate, &arm->rates) {
        comparison->unit = rate->per_hour ? "1/h" : "1/run";
        if (!rate->is_error)
            continue;
        comparison->score += rate->rate;
        comparison->control_score += rate->control_rate;
        comparison->p_value = fmin(comparison->p_value, rate->p_value);
    }
    comparison->word = arm->word;
}

static void decide_arm(const struct sd_judging *judging, struct sd_risk risk, struct sd_arm *arm)
{
    const struct sd_verdict *verdict = judging->verdict;
    struct sd_comparison *comparisons = &verdict->comparisons.at[arm->first_comparison];
    const struct sd_contrast *contrasts = &judging->contrasts.at[arm->first_comparison];
    double gain = 0;
    for (size_t i = 0; i < arm->comparison_count; i++) {
        decide_comparison(verdict, &contrasts[i], risk, &comparisons[i]);
        arm->words[comparisons[i].word]++;
        gain +=
            comparisons[i].higher_is_better ? contrasts[i].difference : -contrasts[i].difference;
    }
    decide_rates(verdict, risk, arm);
    arm->change_pct = arm->comparison_count == 1 ? comparisons->change_pct : NAN;
    arm->mean_gain_pct = 100 * expm1(gain / (double)arm->comparison_count);
    if (sd_is_ruled_out(arm))
        return;
    arm->word = overall_word(arm);
    if (arm->word == SD_WORD_INCONCLUSIVE)
        arm->reason = doubt_of(verdict, comparisons, contrasts);
    if (judging->questions.len == 0) {
        arm->words[comparisons->word] = 0;
        arm->words[arm->word] = 1;
        comparisons->runs_needed = SD_UNKNOWN;
        judge_by_errors(arm, comparisons);
    }
}

void sd_decide(struct sd_judging *judging)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_risk risk = {verdict->alpha, count_tests(judging), verdict->sequential};
    verdict->tests = (int64_t)risk.tests;
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        decide_arm(judging, risk, &verdict->arms.at[arm]);
}
