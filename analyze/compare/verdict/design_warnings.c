/* Ways of running an experiment that let time, order or place pass for an arm's effect. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"

enum flaw {
    NO_SHARED_WAVE,
    IN_BLOCKS,
    SAME_ORDER,
    ORDER_NOT_FITTED,
    OTHER_NODES,
    OTHER_PROFILER,
    NO_SPREAD,
    FLAWS
};

enum {
    ARMS_NAMED = 4
};

/* One arm's first comparison, which speaks for the design of all its others. */
struct pairing {
    const struct sd_verdict *verdict;
    const struct sd_comparison *comparison;
    const struct sd_contrast *contrast;
    const sd_dots *sides[SD_ROLES];
};

static const struct sd_judged_run *run_of(const struct pairing *pairing, const struct sd_dot *dot)
{
    return &pairing->verdict->runs.at[dot->run];
}

static const char *fact_of(const struct sd_judged_run *run, const char *name)
{
    return run->summary ? sd_fact(&run->summary->facts, name) : NULL;
}

/* The places of one side's runs in one wave. */
struct places {
    int64_t first, last;
    double log_sum, runs;
};

struct sequence {
    size_t waves;               /* that hold both sides in a known order */
    size_t led_by[SD_ROLES];    /* those in which all of that side ran before the other */
    size_t later_was_better;    /* those of them in which the side that came later did better */
    size_t most_runs[SD_ROLES]; /* of a side in one wave */
};

static void add_wave(struct sequence *sequence, const struct places sides[SD_ROLES],
                     bool higher_is_better)
{
    if (sides[SD_CONTROL].runs == 0 || sides[SD_TREATED].runs == 0)
        return;
    sequence->waves++;
    for (int role = 0; role < SD_ROLES; role++) {
        const struct places *own = &sides[role], *other = &sides[!role];
        sequence->most_runs[role] = SD_MAX(sequence->most_runs[role], (size_t)own->runs);
        if (own->last >= other->first)
            continue;
        sequence->led_by[role]++;
        double rise = other->log_sum / other->runs - own->log_sum / own->runs;
        sequence->later_was_better += higher_is_better ? rise > 0 : rise < 0;
    }
}

static struct sequence follow_order(const struct pairing *pairing)
{
    size_t wave_count = (size_t)SD_MAX(pairing->verdict->waves, 1);
    struct places(*waves)[SD_ROLES] = sd_alloc(wave_count, sizeof *waves);
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (dot, pairing->sides[role]) {
            const struct sd_judged_run *run = run_of(pairing, dot);
            struct places *places = &waves[run->wave_number][role];
            if (run->order == 0)
                continue;
            places->first = places->runs++ == 0 ? run->order : SD_MIN(places->first, run->order);
            places->last = SD_MAX(places->last, run->order);
            places->log_sum += log(dot->score);
        }
    }
    struct sequence sequence = {0};
    for (size_t wave = 0; wave < wave_count; wave++)
        add_wave(&sequence, waves[wave], pairing->comparison->higher_is_better);
    free(waves);
    return sequence;
}

/* By the clocks of the runs themselves, whose times sort as text. */
static bool started_in_blocks(const struct pairing *pairing)
{
    const char *first[SD_ROLES] = {0}, *last[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (dot, pairing->sides[role]) {
            const char *started = fact_of(run_of(pairing, dot), SD_FACT_STARTED);
            if (!started)
                return false;
            first[role] = !first[role] || strcmp(started, first[role]) < 0 ? started : first[role];
            last[role] = !last[role] || strcmp(started, last[role]) > 0 ? started : last[role];
        }
        if (!first[role] || pairing->sides[role]->len < 2)
            return false;
    }
    return strcmp(last[SD_CONTROL], first[SD_TREATED]) < 0 ||
           strcmp(last[SD_TREATED], first[SD_CONTROL]) < 0;
}

static const char *node_of(const struct sd_judged_run *run)
{
    return run->node ? run->node : fact_of(run, SD_FACT_HOST);
}

static const char *profiler_of(const struct sd_judged_run *run)
{
    const char *profiler = fact_of(run, SD_FACT_PROFILER);
    return profiler ? profiler : "";
}

/* What all runs of a side have in common, or NULL. */
static const char *common_to(const struct pairing *pairing, enum sd_role role,
                             const char *(*property)(const struct sd_judged_run *))
{
    const char *common = property(run_of(pairing, pairing->sides[role]->at));
    SD_EACH (dot, pairing->sides[role])
        if (!sd_same(common, property(run_of(pairing, dot))))
            return NULL;
    return common;
}

static bool divides_sides(const struct pairing *pairing,
                          const char *(*property)(const struct sd_judged_run *))
{
    const char *controls = common_to(pairing, SD_CONTROL, property);
    const char *arms = common_to(pairing, SD_TREATED, property);
    return controls && arms && !sd_same(controls, arms);
}

static enum flaw flaw_of_timing(const struct pairing *pairing, const struct sequence *sequence)
{
    if (pairing->verdict->waves > 1 && pairing->contrast->shared_waves == 0)
        return NO_SHARED_WAVE;
    size_t led = SD_MAX(sequence->led_by[SD_CONTROL], sequence->led_by[SD_TREATED]);
    bool repeats = sequence->most_runs[SD_CONTROL] > 1 && sequence->most_runs[SD_TREATED] > 1;
    if (sequence->waves == 0)
        return started_in_blocks(pairing) ? IN_BLOCKS : FLAWS;
    if (led == sequence->waves && (led > 1 || repeats))
        return led == 1 ? IN_BLOCKS : SAME_ORDER;
    bool matters = !isnan(pairing->comparison->interval_pct.low);
    return matters && isnan(pairing->contrast->order_effect) ? ORDER_NOT_FITTED : FLAWS;
}

/* The arms that share a flaw. */
struct victims {
    struct sd_text names;
    size_t count;
    struct sequence sequence; /* of the first */
};

static void add_victim(struct victims *victims, const char *name, const struct sequence *sequence)
{
    if (victims->count++ == 0)
        victims->sequence = *sequence;
    if (victims->count <= ARMS_NAMED)
        sd_text_printf(&victims->names, "%s%s", victims->count > 1 ? ", " : "", name);
}

static void inspect_arm(const struct sd_judging *judging, const struct sd_arm *arm,
                        struct victims victims[FLAWS])
{
    const struct sd_verdict *verdict = judging->verdict;
    const struct sd_comparison *comparison = &verdict->comparisons.at[arm->first_comparison];
    struct pairing pairing = {verdict,
                              comparison,
                              &judging->contrasts.at[arm->first_comparison],
                              {&comparison->control_dots, &comparison->dots}};
    if (comparison->dots.len == 0)
        return;
    struct sequence sequence = follow_order(&pairing);
    enum flaw flaw = flaw_of_timing(&pairing, &sequence);
    if (flaw < FLAWS)
        add_victim(&victims[flaw], arm->name, &sequence);
    if (comparison->control_dots.len > 1 && divides_sides(&pairing, node_of))
        add_victim(&victims[OTHER_NODES], arm->name, &sequence);
    if (arm->diff && !sd_warned(&arm->diff->warnings, "trace-on-one-side") &&
        divides_sides(&pairing, profiler_of))
        add_victim(&victims[OTHER_PROFILER], arm->name, &sequence);
    if (verdict->rule == SD_RULE_SPREAD && !comparison->has_beats_spread)
        add_victim(&victims[NO_SPREAD], arm->name, &sequence);
}

static const char *order_pattern(const struct victims *victims)
{
    const struct sequence *sequence = &victims->sequence;
    size_t led = sequence->led_by[SD_CONTROL] + sequence->led_by[SD_TREATED];
    if (victims->count > 1 || led < 2 || led < sequence->waves)
        return "";
    if (sequence->later_was_better == led)
        return "the second run of each pair was the faster; ";
    return sequence->later_was_better == 0 ? "the first run of each pair was the faster; " : "";
}

static void warn_of_flaw(sd_warnings *warnings, enum flaw flaw, const struct victims *victims)
{
    const char *arms = victims->names.at;
    if (flaw == NO_SHARED_WAVE)
        sd_warn(warnings, "no-shared-wave",
                "%s: no wave holds the control too, so drift between waves may pass for an "
                "effect; run the control in every wave",
                arms);
    else if (flaw == IN_BLOCKS)
        sd_warn(warnings, "run-in-blocks",
                "%s: all runs of one side came before those of the other, so a change over time "
                "may pass for an effect; interleave them",
                arms);
    else if (flaw == SAME_ORDER)
        sd_warn(warnings, "same-order",
                "%s: always ran %s the control, so the effect of order may pass for its own; "
                "reverse the order in every other wave",
                arms, victims->sequence.led_by[SD_CONTROL] ? "after" : "before");
    else if (flaw == ORDER_NOT_FITTED)
        sd_warn(warnings, "order-not-fitted",
                "%s: %sthere are too few runs to tell the effect of order from the arm's", arms,
                order_pattern(victims));
    else if (flaw == OTHER_NODES)
        sd_warn(warnings, "different-nodes",
                "%s: always ran on one node and the control on another, so their difference may "
                "pass for an effect; swap the nodes between runs",
                arms);
    else if (flaw == OTHER_PROFILER)
        sd_warn(warnings, "different-profilers",
                "%s: not profiled as the control was, so a profiler's overhead may pass for an "
                "effect; record all runs alike",
                arms);
    else
        sd_warn(warnings, "no-spread", "%s: --rule spread needs at least two runs of the control",
                arms);
}

void sd_warn_of_design(struct sd_judging *judging)
{
    struct sd_verdict *verdict = judging->verdict;
    struct victims victims[FLAWS] = {0};
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        inspect_arm(judging, &verdict->arms.at[arm], victims);
    for (int flaw = 0; flaw < FLAWS; flaw++) {
        if (victims[flaw].count > ARMS_NAMED)
            sd_text_printf(&victims[flaw].names, " and %zu more", victims[flaw].count - ARMS_NAMED);
        if (victims[flaw].count > 0)
            warn_of_flaw(&verdict->warnings, (enum flaw)flaw, &victims[flaw]);
        free(victims[flaw].names.at);
    }
}
