/* Warns of designs in which time, running order or node could be mistaken for an arm's effect. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"

enum flaw {
    NO_SHARED_WAVE,
    IN_BLOCKS,
    ALWAYS_AFTER,
    ALWAYS_BEFORE,
    ORDER_NOT_FITTED,
    OTHER_NODES,
    OTHER_PROFILER,
    NO_SPREAD,
    FLAWS
};

/* The code and the text of each flaw's warning, in that order. */
static const char *const flaw_warnings[FLAWS][2] = {
    {SD_WARN_NO_SHARED_WAVE,
     "it never ran in the same wave as the control, so each wave counts as one run, and drift "
     "between waves counts as noise; run the control in every wave"},
    {SD_WARN_RUN_IN_BLOCKS, "all its runs came before or after all the control's, so a change over "
                            "time could be mistaken for an effect; interleave them"},
    {SD_WARN_SAME_ORDER,
     "always ran after the control, so an effect of the order could be mistaken for the arm's; "
     "reverse the order in every other wave"},
    {SD_WARN_SAME_ORDER,
     "always ran before the control, so an effect of the order could be mistaken for the arm's; "
     "reverse the order in every other wave"},
    {SD_WARN_ORDER_NOT_FITTED,
     "there are too few runs to separate the effect of the running order from that of the arm"},
    {SD_WARN_DIFFERENT_NODES,
     "always ran on one node and the control on another, so a difference between the nodes could "
     "be mistaken for an effect; swap the nodes between runs"},
    {SD_WARN_DIFFERENT_PROFILERS, "not profiled as the control was, so a profiler's overhead could "
                                  "be mistaken for an effect; record all runs alike"},
    {SD_WARN_NO_SPREAD, "--rule spread needs at least two runs of the control"},
};

enum {
    ARMS_NAMED = 4
};

static const char *fact_of(const struct sd_measured_run *run, const char *name)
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

static struct sequence follow_order(const struct sd_comparison *comparison, size_t waves_in_all)
{
    size_t wave_count = SD_MAX(waves_in_all, 1);
    struct places(*waves)[SD_ROLES] = sd_alloc(wave_count, sizeof *waves);
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (score, &comparison->scores[role]) {
            const struct sd_measured_run *run = score->run;
            struct places *places = &waves[run->block][role];
            if (run->order == 0)
                continue;
            places->first = places->runs++ == 0 ? run->order : SD_MIN(places->first, run->order);
            places->last = SD_MAX(places->last, run->order);
            places->log_sum += log(score->measurement->value);
        }
    }
    struct sequence sequence = {0};
    for (size_t wave = 0; wave < wave_count; wave++)
        add_wave(&sequence, waves[wave], comparison->higher_is_better);
    free(waves);
    return sequence;
}

/* Returns whether all runs of one side started before all of the other. Start times sort as text.
 */
static bool started_in_blocks(const struct sd_comparison *comparison)
{
    const char *first[SD_ROLES] = {0}, *last[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (score, &comparison->scores[role]) {
            const char *started = fact_of(score->run, SD_FACT_STARTED);
            if (!started)
                return false;
            first[role] = !first[role] || strcmp(started, first[role]) < 0 ? started : first[role];
            last[role] = !last[role] || strcmp(started, last[role]) > 0 ? started : last[role];
        }
        if (!first[role] || comparison->scores[role].len < 2)
            return false;
    }
    return strcmp(last[SD_CONTROL], first[SD_TREATED]) < 0 ||
           strcmp(last[SD_TREATED], first[SD_CONTROL]) < 0;
}

static const char *node_of(const struct sd_measured_run *run)
{
    return run->node ? run->node : fact_of(run, SD_FACT_HOST);
}

static const char *profiler_of(const struct sd_measured_run *run)
{
    const char *profiler = fact_of(run, SD_FACT_PROFILER);
    return profiler ? profiler : "";
}

/* What all runs of a side have in common, or NULL. */
static const char *common_to(const struct sd_comparison *comparison, enum sd_role role,
                             const char *(*property)(const struct sd_measured_run *))
{
    const char *common = property(comparison->scores[role].at->run);
    SD_EACH (score, &comparison->scores[role])
        if (!sd_same(common, property(score->run)))
            return NULL;
    return common;
}

static bool divides_sides(const struct sd_comparison *comparison,
                          const char *(*property)(const struct sd_measured_run *))
{
    const char *controls = common_to(comparison, SD_CONTROL, property);
    const char *arms = common_to(comparison, SD_TREATED, property);
    return controls && arms && !sd_same(controls, arms);
}

static enum flaw flaw_of_timing(const struct sd_comparison *comparison,
                                const struct sequence *sequence)
{
    if (comparison->confounded)
        return NO_SHARED_WAVE;
    size_t led = SD_MAX(sequence->led_by[SD_CONTROL], sequence->led_by[SD_TREATED]);
    bool repeats = sequence->most_runs[SD_CONTROL] > 1 && sequence->most_runs[SD_TREATED] > 1;
    if (sequence->waves == 0)
        return started_in_blocks(comparison) ? IN_BLOCKS : FLAWS;
    if (led == sequence->waves && (led > 1 || repeats))
        return led == 1 ? IN_BLOCKS : sequence->led_by[SD_CONTROL] ? ALWAYS_AFTER : ALWAYS_BEFORE;
    bool matters = !isnan(comparison->interval_pct.low);
    return matters && isnan(comparison->contrast.order_effect) ? ORDER_NOT_FITTED : FLAWS;
}

/* The arms that share a flaw. */
struct flawed {
    struct sd_text names;
    size_t count;
    struct sequence sequence; /* of the first */
};

static void add_flawed_arm(struct flawed *flawed, const char *name, const struct sequence *sequence)
{
    if (flawed->count++ == 0)
        flawed->sequence = *sequence;
    if (flawed->count <= ARMS_NAMED)
        sd_text_printf(&flawed->names, "%s%s", flawed->count > 1 ? ", " : "", name);
}

/* All of an arm's comparisons have the same design, so only the first is inspected. */
static void inspect_arm(const struct sd_verdict *verdict, const struct sd_arm *arm,
                        struct flawed flawed[FLAWS])
{
    const struct sd_comparison *comparison = &verdict->comparisons.at[arm->first_comparison];
    if (comparison->scores[SD_TREATED].len == 0)
        return;
    struct sequence sequence = follow_order(comparison, verdict->measured->blocks);
    enum flaw flaw = flaw_of_timing(comparison, &sequence);
    if (flaw < FLAWS)
        add_flawed_arm(&flawed[flaw], arm->name, &sequence);
    if (comparison->scores[SD_CONTROL].len > 1 && divides_sides(comparison, node_of))
        add_flawed_arm(&flawed[OTHER_NODES], arm->name, &sequence);
    if (arm->diff && !sd_warned(&arm->diff->warnings, SD_WARN_TRACE_ON_ONE_SIDE) &&
        divides_sides(comparison, profiler_of))
        add_flawed_arm(&flawed[OTHER_PROFILER], arm->name, &sequence);
    if (verdict->rule == SD_RULE_SPREAD && !comparison->has_beats_spread)
        add_flawed_arm(&flawed[NO_SPREAD], arm->name, &sequence);
}

static const char *order_pattern(const struct flawed *flawed)
{
    const struct sequence *sequence = &flawed->sequence;
    size_t led = sequence->led_by[SD_CONTROL] + sequence->led_by[SD_TREATED];
    if (flawed->count > 1 || led < 2 || led < sequence->waves)
        return "";
    if (sequence->later_was_better == led)
        return "the second run of each pair was the faster; ";
    return sequence->later_was_better == 0 ? "the first run of each pair was the faster; " : "";
}

void sd_warn_of_design(struct sd_verdict *verdict)
{
    struct flawed flawed[FLAWS] = {0};
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        inspect_arm(verdict, &verdict->arms.at[arm], flawed);
    for (int flaw = 0; flaw < FLAWS; flaw++) {
        if (flawed[flaw].count > ARMS_NAMED)
            sd_text_printf(&flawed[flaw].names, " and %zu more", flawed[flaw].count - ARMS_NAMED);
        if (flawed[flaw].count > 0)
            sd_warn(&verdict->warnings, flaw_warnings[flaw][0], "%s: %s%s", flawed[flaw].names.at,
                    flaw == ORDER_NOT_FITTED ? order_pattern(&flawed[flaw]) : "",
                    flaw_warnings[flaw][1]);
        free(flawed[flaw].names.at);
    }
}

void sd_warn_of_stalls(struct sd_verdict *verdict)
{
    bool *named = sd_alloc(verdict->measured->runs.len, sizeof *named);
    SD_EACH (comparison, &verdict->comparisons) {
        for (int role = 0; role < SD_ROLES; role++) {
            double usual = role == SD_CONTROL ? comparison->control_score : comparison->score;
            SD_EACH (score, &comparison->scores[role]) {
                if (!score->stalled || named[score->measurement->run])
                    continue;
                named[score->measurement->run] = true;
                sd_warn(&verdict->warnings, SD_WARN_STALLED_RUN,
                        "%s is an outlier, and %s: its score differs by %+.1f%% from its arm's "
                        "other runs%s%s",
                        score->run->label,
                        score->set_aside ? "is left out"
                                         : "still counts, since only this arm has such runs",
                        100 * (score->measurement->value / usual - 1),
                        comparison->cell ? " at " : "", comparison->cell ? comparison->cell : "");
            }
        }
    }
    free(named);
}
