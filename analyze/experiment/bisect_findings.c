/* What the runs of a bisection show: a cost for each, the commits to skip, and the result. */
#include <math.h>

#include "analyze/experiment/bisect.h"
#include "analyze/experiment/commits.h"
#include "analyze/experiment/listing.h"

enum {
    /* One crash may be bad luck. */
    TRIES_OF_A_COMMIT = 2,
};

static const double ALPHA = 0.05;

static struct sd_history_commit *commit_named(const struct sd_bisect *bisect, const char *arm)
{
    SD_EACH (commit, &bisect->history)
        if (sd_same(commit->arm, arm))
            return commit;
    return NULL;
}

/* Returns each run's mean logarithm over the metrics that a verdict would test, or NAN. */
static double *costs_of(struct sd_bisect *bisect)
{
    const struct sd_measurements *all = &bisect->evaluation.measurements;
    double *costs = sd_alloc(all->runs.len, sizeof *costs);
    size_t *counts = sd_alloc(all->runs.len, sizeof *counts), tested = 0;
    SD_EACH (metric, &all->metrics) {
        if (metric->use != SD_USE_TESTED || metric->is_count)
            continue;
        double sign = metric->better == SD_HIGHER_IS_BETTER ? -1 : 1;
        bool is_same = !tested++ || sd_same(bisect->metric, metric->name);
        bisect->metric = is_same ? metric->name : "the mean cost over all cells";
        bisect->direction = is_same ? sign : 1;
        SD_EACH (measurement, &metric->measurements) {
            costs[measurement->run] += sign * log(measurement->value);
            counts[measurement->run]++;
        }
    }
    for (size_t run = 0; run < all->runs.len; run++)
        costs[run] = tested && counts[run] == tested ? costs[run] / (double)tested : NAN;
    free(counts);
    return costs;
}

static void take_runs(struct sd_bisect *bisect)
{
    const struct sd_measurements *all = &bisect->evaluation.measurements;
    double *costs = costs_of(bisect);
    SD_EACH (arm, &all->arms) {
        struct sd_history_commit *commit = commit_named(bisect, arm->name);
        if (commit)
            commit->measured = arm;
    }
    SD_EACH (run, &all->runs) {
        const struct sd_measured_arm *arm = &all->arms.at[run->arm];
        struct sd_history_commit *commit = commit_named(bisect, arm->name);
        double cost = arm->defect ? NAN : costs[run - all->runs.at];
        if (commit && isfinite(cost)) {
            sd_push(&bisect->search.runs,
                    (struct sd_commit_cost){(size_t)(commit - bisect->history.at), cost});
        } else if (commit) {
            commit->failures++;
            commit->failure = run->failure  ? run->failure
                              : arm->defect ? arm->defect
                                            : "it lacks a score that the good commit has";
        }
    }
    free(costs);
}

static int64_t scored_runs(const struct sd_bisect *bisect, size_t commit)
{
    int64_t count = 0;
    SD_EACH (run, &bisect->search.runs)
        count += run->commit == commit;
    return count;
}

static bool is_unbuilt(const struct sd_ledger *ledger, const char *arm)
{
    SD_EACH (wave, &ledger->waves)
        if (sd_wave_find(wave, arm) && sd_wave_find(wave, arm)->outcome.is_unbuilt)
            return true;
    return false;
}

/* An end cannot be skipped, so it gets more tries, and failing them is an error. */
static int find_skipped(struct sd_bisect *bisect, struct sd_error *err)
{
    SD_EACH (commit, &bisect->history) {
        size_t number = (size_t)(commit - bisect->history.at);
        if (!commit->failures)
            continue;
        bool is_end = number == 0 || number == bisect->history.len - 1;
        int64_t scored = scored_runs(bisect, number);
        bool is_hopeless = is_unbuilt(bisect->ledger, commit->arm) ||
                           commit->failures >= TRIES_OF_A_COMMIT + (is_end ? 2 : 1) * scored;
        if (is_hopeless && is_end)
            return sd_fail(err, "the %s end cannot be run: %s", number ? "bad" : "good",
                           commit->failure);
        bisect->is_skipped[number] = is_hopeless;
    }
    return 0;
}

static void forget_findings(struct sd_bisect *bisect)
{
    sd_evaluation_free(&bisect->evaluation);
    bisect->evaluation = (struct sd_evaluation){0};
    SD_EACH (commit, &bisect->history) {
        commit->failures = 0;
        commit->measured = NULL;
    }
    free(bisect->chances);
    free(bisect->is_skipped);
    bisect->chances = NULL;
    bisect->is_skipped = sd_alloc(bisect->history.len, sizeof *bisect->is_skipped);
    bisect->search.commits = bisect->history.len;
    bisect->search.is_skipped = bisect->is_skipped;
    bisect->search.runs.len = 0;
    bisect->ends = (struct sd_ends_test){SD_ENDS_OPEN};
}

int sd_bisect_measure(struct sd_bisect *bisect, struct sd_error *err)
{
    forget_findings(bisect);
    struct sd_experiment experiment = {0};
    struct sd_criteria criteria = {.cache = &bisect->cache};
    bool has_failed = sd_sweep_list(bisect->ledger->directory, &experiment, &criteria, err) < 0 ||
                      sd_evaluate(&experiment, &criteria, &bisect->evaluation, err) < 0;
    sd_criteria_free(&criteria);
    sd_experiment_free(&experiment);
    if (has_failed)
        return bisect->ledger->waves.len < TRIES_OF_A_COMMIT ? 0 : -1;
    take_runs(bisect);
    if (find_skipped(bisect, err) < 0)
        return -1;
    bisect->ends = sd_test_ends(&bisect->search, ALPHA);
    if (bisect->ends.result == SD_ENDS_DIFFER)
        bisect->chances = sd_locate_change(&bisect->search, &bisect->ends);
    return 0;
}

double sd_bisect_change_pct(const struct sd_bisect *bisect, double cost)
{
    return 100 * expm1(bisect->direction * cost);
}

static void list_commits(struct sd_bisect *bisect)
{
    double good = sd_level_of(&bisect->search, 0, 0);
    for (size_t i = 0; i < bisect->history.len; i++) {
        const struct sd_history_commit *commit = &bisect->history.at[i];
        sd_push(&bisect->result.commits,
                (struct sd_commit_result){
                    commit->hash, commit->subject, bisect->chances ? bisect->chances[i] : NAN,
                    scored_runs(bisect, i),
                    sd_bisect_change_pct(bisect, sd_level_of(&bisect->search, i, i) - good),
                    bisect->is_skipped[i] ? commit->failure : NULL, commit->is_merge});
    }
}

/* Returns the summary of the commit's run that is nearest to its median, or NULL. */
static const struct sd_summary *typical_run(struct sd_bisect *bisect, size_t commit)
{
    const struct sd_measured_arm *arm = bisect->history.at[commit].measured;
    const struct sd_summary *typical = NULL;
    double *costs = costs_of(bisect), distance = INFINITY;
    double level = sd_level_of(&bisect->search, commit, commit);
    for (size_t i = 0; arm && i < arm->usable.len; i++) {
        if (fabs(costs[arm->usable.at[i]] - level) < distance) {
            distance = fabs(costs[arm->usable.at[i]] - level);
            typical = bisect->evaluation.measurements.runs.at[arm->usable.at[i]].summary;
        }
    }
    free(costs);
    return typical;
}

static void compare_across(struct sd_bisect *bisect, size_t parent, size_t culprit)
{
    const struct sd_summary *base = typical_run(bisect, parent),
                            *new = typical_run(bisect, culprit);
    if (!base || !new)
        return;
    sd_diff_sides((struct sd_side){&base, 1}, (struct sd_side){&new, 1}, NULL,
                  &bisect->plan->criteria.policy.expectations, &bisect->diff);
    sd_warn_all(&bisect->result.warnings, NULL, &bisect->diff.warnings);
    bisect->result.diff = &bisect->diff;
}

static void name_suspects(struct sd_bisect *bisect)
{
    struct sd_bisect_result *result = &bisect->result;
    struct sd_suspects suspects = sd_likeliest(&bisect->search, bisect->chances);
    result->first_suspect = suspects.first;
    result->last_suspect = suspects.last;
    result->probability = suspects.chance;
    result->outcome = !sd_is_located(suspects)         ? SD_BISECT_UNDECIDED
                      : suspects.first < suspects.last ? SD_BISECT_AMONG_SKIPPED
                                                       : SD_BISECT_FOUND;
    if (result->outcome == SD_BISECT_UNDECIDED)
        return;
    size_t parent = suspects.first - 1;
    double step = sd_level_of(&bisect->search, suspects.last, suspects.last) -
                  sd_level_of(&bisect->search, parent, parent);
    result->step_change_pct = sd_bisect_change_pct(bisect, step);
    if (step < bisect->ends.change * 0.6)
        sd_warn(&result->warnings, SD_WARN_BISECT_PARTIAL,
                "%.*s shows only a part of the change between the good and bad commits, so other "
                "commits may "
                "have added to it",
                SD_SHORT_HASH, bisect->history.at[suspects.last].hash);
    compare_across(bisect, parent, suspects.last);
}

void sd_bisect_conclude(struct sd_bisect *bisect)
{
    struct sd_bisect_result *result = &bisect->result;
    *result = (struct sd_bisect_result){
        SD_BISECT_ENDS_ALIKE,
        .step_change_pct = NAN,
        .metric = bisect->metric,
        .end_runs = (int64_t)bisect->ends.runs,
        .ends_change_pct = sd_bisect_change_pct(bisect, bisect->ends.change),
        .ends_p_value = bisect->ends.p_value,
    };
    SD_EACH (wave, &bisect->ledger->waves)
        SD_EACH (run, &wave->runs)
            result->runs += !run->outcome.is_unbuilt;
    sd_warn_all(&result->warnings, NULL, &bisect->ledger->warnings);
    list_commits(bisect);
    if (bisect->chances)
        name_suspects(bisect);
}
