#include "analyze/experiment/sweep.h"

#include "analyze/experiment/criteria.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/opening.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/resuming.h"
#include "analyze/experiment/screen.h"
#include "analyze/experiment/supervise.h"
#include "analyze/experiment/wave.h"
#include "analyze/report/screen.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

/* A verdict that no decision waits for, and that is this slow, takes at most this share of time. */
static const double SLOW_JUDGING_S = 0.02, JUDGING_SHARE = 0.1;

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

int sd_sweep_report(const struct sd_sweep *sweep, const struct sd_destination *to,
                    struct sd_error *err)
{
    return sweep->has_verdict ? sd_report_verdict(&sweep->evaluation.verdict, to, err)
                              : sd_report_screen(&sweep->ledger->screen, to, err);
}

static int write_reports(const struct sd_sweep *sweep, struct sd_error *err)
{
    int rc = 0;
    for (const char *const *name = sd_report_names; *name && rc == 0; name++) {
        char *path = sd_path_join(sweep->ledger->directory, *name);
        rc = sd_sweep_report(sweep, &(struct sd_destination){.path = path}, err);
        free(path);
    }
    return rc;
}

/* Judges what is in the directory, exactly as `stepdiff verdict` would. */
static int judge(struct sd_sweep *sweep, struct sd_error *err)
{
    double began_s = sd_seconds_now();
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
    int rc = sweep->has_verdict ? write_reports(sweep, err) : 0;
    sweep->judged_at_s = sd_seconds_now();
    sweep->judging_s = sweep->judged_at_s - began_s;
    sweep->is_stale = false;
    return rc;
}

static int judge_waves(struct sd_sweep *sweep, int64_t last, struct sd_error *err)
{
    int rc = judge(sweep, err);
    if (rc == 0 && sweep->has_verdict)
        sd_tell_of_verdict(&sweep->evaluation.verdict, last);
    return rc;
}

static int run_waves(struct sd_sweep *sweep, int64_t first, struct sd_error *err)
{
    int64_t last = sd_last_of_batch(sweep->plan, sweep->ledger, first);
    if (sd_waves_make(sweep->plan, sweep->ledger, first, last, verdict_of(sweep), err) < 0)
        return -1;
    sweep->is_stale = sweep->plan->waves && sweep->has_verdict &&
                      sweep->judging_s > SLOW_JUDGING_S &&
                      sweep->judging_s > JUDGING_SHARE * (sd_seconds_now() - sweep->judged_at_s);
    return sweep->is_stale ? 0 : judge_waves(sweep, last, err);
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
        char name[32] = SD_STACK_NAME;
        for (int number = 2; sd_ledger_arm(sweep->ledger, name); number++)
            snprintf(name, sizeof name, SD_STACK_NAME "-%d", number);
        sd_quote_words(&parts, &winners);
        sd_tell("%s combines %s, and is judged on fresh runs", name, parts.at);
        free(parts.at);
        rc = sd_sweep_add_stack(sweep->plan, sweep->ledger, name, &winners, err) < 0 ? -1 : 1;
        store_criteria(sweep); /* a stack inherits what was expected of its parts */
    }
    sd_strings_free(&winners);
    return rc;
}

/* Removes the last wave again unless the waves from `first` on fit into the budget. */
static bool keep_within_budget(const struct sd_sweep *sweep, size_t first)
{
    struct sd_ledger *ledger = sweep->ledger;
    double spent = sd_seconds_spent(ledger), runs = (double)sd_finished_runs(ledger), next = 0;
    for (size_t i = first - 1; i < ledger->waves.len && runs > 0; i++)
        next += spent / runs * (double)ledger->waves.at[i].runs.len;
    if (!(sweep->plan->budget_s > 0) || spent + next <= sweep->plan->budget_s)
        return true;
    sd_wave_free(&ledger->waves.at[--ledger->waves.len]);
    return false;
}

/* Adds as many waves as the slots hold. Returns the first's number, 0 if all is done, or -1. */
static int add_waves(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    while (!sd_schedule_wave(sweep->plan, ledger, verdict_of(sweep))) {
        if (sweep->is_stale && judge_waves(sweep, (int64_t)ledger->waves.len, err) < 0)
            return -1;
        if (sd_schedule_reruns(sweep->plan, ledger, verdict_of(sweep))) {
            sd_tell("a single run may be unlucky, so each arm that seems worse after one run is "
                    "run again");
            break;
        }
        int stacked = stack_winners(sweep, err);
        if (stacked <= 0)
            return stacked;
    }
    size_t first = ledger->waves.len;
    if (!keep_within_budget(sweep, first)) {
        sd_tell(
            "another wave would exceed the budget; run again with a larger --budget to continue");
        return 0;
    }
    for (int64_t spare = sd_waves_at_once(sd_last(&ledger->waves)) - 1; spare > 0; spare--)
        if (!sd_schedule_wave(sweep->plan, ledger, verdict_of(sweep)) ||
            !keep_within_budget(sweep, first))
            break;
    return (int)first;
}

static int run_screen(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    struct sd_screening screening = {sweep->plan, ledger, &sweep->cache};
    sd_screen_begin(&screening);
    int rc;
    while ((rc = sd_screen_advance(&screening, err)) > 0) {
        size_t number = ledger->waves.len;
        rc = keep_within_budget(sweep, number)
                 ? sd_waves_make(sweep->plan, ledger, (int64_t)number, (int64_t)number, NULL, err)
                 : sd_fail(err, "the budget ran out before the screen finished; run again with a "
                                "larger --budget to continue");
        if (rc < 0)
            break;
    }
    sd_vec_free(&screening.design);
    store_criteria(sweep); /* the stack inherits what was expected of its parts */
    return rc < 0 ? -1 : sd_ledger_save(ledger, err);
}

int sd_sweep_run(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    store_criteria(sweep);
    if (sd_discard_damaged_runs(sweep->plan, ledger, err) < 0 || judge(sweep, err) < 0)
        return -1;
    for (int64_t begun; (begun = sd_next_unfinished_wave(ledger));)
        if (run_waves(sweep, begun, err) < 0)
            return -1;
    if (sweep->plan->screen && !ledger->is_screened && run_screen(sweep, err) < 0)
        return -1;
    if (sweep->plan->screen && !sd_ledger_arm(ledger, SD_STACK_NAME))
        return write_reports(sweep, err);
    int more = 0;
    for (int fruitless = 0;
         fruitless < MOST_WAVES_WITHOUT_VERDICT && (more = add_waves(sweep, err)) > 0;) {
        if (run_waves(sweep, more, err) < 0)
            return -1;
        fruitless += !sweep->has_verdict && sweep->plan->arms.len > 1 &&
                     (sweep->plan->in_run || sd_last(&ledger->waves)->runs.len > 1);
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
