#include "analyze/experiment/sweep.h"

#include "analyze/experiment/criteria.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/opening.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/wave.h"
#include "analyze/report/report.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

enum {
    /* If the control has no usable run after this many waves, more waves will not help. */
    MOST_WAVES_WITHOUT_VERDICT = 2,
};

static const struct sd_verdict *verdict_of(const struct sd_sweep *sweep)
{
    return sweep->has_verdict ? &sweep->evaluation.verdict : NULL;
}

static void store_criteria(const struct sd_sweep *sweep)
{
    cJSON_Delete(sweep->ledger->criteria);
    sweep->ledger->criteria = sd_criteria_store(&sweep->plan->criteria);
}

static int write_reports(const struct sd_sweep *sweep, struct sd_error *err)
{
    static const char *const names[] = {"report.md", "report.html", "report.json"};
    int rc = 0;
    for (size_t i = 0; i < SD_COUNT(names) && rc == 0; i++) {
        char *path = sd_path_join(sweep->ledger->directory, names[i]);
        rc = sd_report_verdict(&sweep->evaluation.verdict, &(struct sd_destination){.path = path},
                               err);
        free(path);
    }
    return rc;
}

/* Judges what is in the directory, exactly as `stepdiff verdict` would. */
static int judge(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_experiment experiment = {0};
    struct sd_criteria criteria = {.policy.gate = sweep->plan->criteria.policy.gate,
                                   .cache = &sweep->cache};
    sd_evaluation_free(&sweep->evaluation);
    sweep->evaluation = (struct sd_evaluation){0};
    sweep->has_verdict =
        sd_sweep_list(sweep->ledger->directory, &experiment, &criteria, &sweep->no_verdict) == 0 &&
        sd_evaluate(&experiment, &criteria, &sweep->evaluation, &sweep->no_verdict) == 0;
    sd_criteria_free(&criteria);
    sd_experiment_free(&experiment);
    return sweep->has_verdict ? write_reports(sweep, err) : 0;
}

/* Takes back the runs that a crash or a full disk has spoiled, so that they are made again. */
static int discard_spoiled_runs(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    struct sd_store store = sd_ledger_store(sweep->ledger);
    SD_EACH (run, &sweep->ledger->waves.at[number - 1].runs) {
        struct sd_run_name name = {run->arm, number};
        char *path = sd_store_run_path(store, name);
        char *fault = sd_plan_arm(sweep->plan, run->arm) ? sd_store_log_fault(path) : NULL;
        bool is_spoiled = run->is_damaged || fault;
        free(fault);
        free(path);
        if (!is_spoiled)
            continue;
        sd_tell("wave %lld: %s is run again, since its %s", (long long)number, run->arm,
                run->is_damaged ? "outcome is damaged" : "log was cut short");
        if (sd_store_discard(store, name, err) < 0)
            return -1;
        sd_outcome_free(&run->outcome);
        run->finished = run->is_damaged = false;
    }
    return 0;
}

static int run_wave(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    if (sd_wave_make(sweep->plan, sweep->ledger, number, verdict_of(sweep), err) < 0 ||
        judge(sweep, err) < 0)
        return -1;
    if (sweep->has_verdict)
        sd_tell_of_verdict(&sweep->evaluation.verdict, number);
    return 0;
}

static bool is_finished(const struct sd_wave *wave)
{
    SD_EACH (entry, &wave->runs)
        if (!entry->finished)
            return false;
    return true;
}

static bool is_known_stack(const struct sd_ledger *ledger, const sd_strings *parts)
{
    SD_EACH (arm, &ledger->arms) {
        bool is_same = arm->parts.len == parts->len;
        SD_EACH (part, parts)
            is_same = is_same && sd_has_word(&arm->parts, *part);
        if (is_same)
            return true;
    }
    return false;
}

/* Returns 1 if there is a new stack to run, 0 if not, or -1. */
static int stack_winners(struct sd_sweep *sweep, struct sd_error *err)
{
    sd_strings winners = {0};
    if (!sweep->plan->stack || !sweep->has_verdict)
        return 0;
    sd_list_winners(sweep->plan, &sweep->evaluation.verdict, &winners);
    if (!sweep->has_chosen_winners)
        sd_tell_of_doubted(&sweep->evaluation.verdict);
    sweep->has_chosen_winners = true;
    int rc = winners.len && !is_known_stack(sweep->ledger, &winners);
    if (rc) {
        struct sd_text parts = {0};
        char name[32] = "stacked";
        for (int number = 2; sd_ledger_arm(sweep->ledger, name); number++)
            snprintf(name, sizeof name, "stacked-%d", number);
        sd_quote_words(&parts, &winners);
        sd_tell("%s combines %s, and is judged on fresh runs", name, parts.at);
        free(parts.at);
        rc = sd_sweep_add_stack(sweep->plan, sweep->ledger, name, &winners, err) < 0 ? -1 : 1;
        store_criteria(sweep); /* a stack inherits what was expected of its parts */
    }
    sd_strings_free(&winners);
    return rc;
}

static bool fits_budget(const struct sd_sweep *sweep)
{
    const struct sd_ledger *ledger = sweep->ledger;
    double spent = sd_seconds_spent(ledger), runs = (double)sd_finished_runs(ledger);
    double next = runs > 0 ? spent / runs * (double)sd_last(&ledger->waves)->runs.len : 0;
    return !(sweep->plan->budget_s > 0) || spent + next <= sweep->plan->budget_s;
}

/* Returns 1 if it has added a wave, 0 if the sweep is over, or -1. */
static int add_wave(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    while (!sd_schedule_wave(sweep->plan, ledger, verdict_of(sweep))) {
        int stacked = stack_winners(sweep, err);
        if (stacked <= 0)
            return stacked;
    }
    if (fits_budget(sweep))
        return 1;
    sd_wave_free(&ledger->waves.at[--ledger->waves.len]);
    sd_tell("another wave would exceed the budget; a larger one goes on from here");
    return 0;
}

static int finish_begun_waves(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    for (size_t i = 0; i < ledger->waves.len; i++) {
        ledger->waves.at[i].in_queue &= !is_finished(&ledger->waves.at[i]);
        if (discard_spoiled_runs(sweep, (int64_t)i + 1, err) < 0)
            return -1;
    }
    if (sd_ledger_save(ledger, err) < 0 || judge(sweep, err) < 0)
        return -1;
    /* Queued waves come first, so that no error in another wave can leave their jobs behind. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < ledger->waves.len; i++)
            if ((pass || ledger->waves.at[i].in_queue) && !is_finished(&ledger->waves.at[i]) &&
                run_wave(sweep, (int64_t)i + 1, err) < 0)
                return -1;
    return 0;
}

int sd_sweep_run(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    store_criteria(sweep);
    if (finish_begun_waves(sweep, err) < 0)
        return -1;
    int more = 0;
    for (int fruitless = 0;
         fruitless < MOST_WAVES_WITHOUT_VERDICT && (more = add_wave(sweep, err)) > 0;) {
        if (run_wave(sweep, (int64_t)ledger->waves.len, err) < 0)
            return -1;
        fruitless += !sweep->has_verdict && sweep->plan->arms.len > 1 &&
                     sd_last(&ledger->waves)->runs.len > 1;
    }
    if (more >= 0 && !sweep->has_verdict)
        *err = sweep->no_verdict;
    return more >= 0 && sweep->has_verdict ? 0 : -1;
}

void sd_sweep_free(struct sd_sweep *sweep)
{
    sd_evaluation_free(&sweep->evaluation);
    sd_summary_cache_free(&sweep->cache);
}
