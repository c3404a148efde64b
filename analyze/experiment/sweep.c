#include "analyze/experiment/sweep.h"

#include <unistd.h>

#include "analyze/experiment/attempt.h"
#include "analyze/experiment/criteria.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/opening.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/slurm.h"
#include "analyze/report/report.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

enum {
    LOOK_EVERY_US = 200000,
    MOST_LOOKS_BETWEEN_QUERIES = 150,
    /* A control that gives nothing this often has a fault that more waves will not mend. */
    MOST_WAVES_WITHOUT_VERDICT = 2,
};

static const struct sd_verdict *verdict_of(const struct sd_sweep *sweep)
{
    return sweep->has_verdict ? &sweep->evaluation.verdict : NULL;
}

static int save(const struct sd_sweep *sweep, struct sd_error *err)
{
    cJSON_Delete(sweep->ledger->criteria);
    sweep->ledger->criteria = sd_criteria_store(&sweep->plan->criteria);
    return sd_ledger_save(sweep->ledger, err);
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

/* From the directory alone, exactly as `stepdiff verdict` would. */
static int judge(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_experiment experiment = {0};
    struct sd_criteria criteria = {.cache = &sweep->cache};
    sd_evaluation_free(&sweep->evaluation);
    sweep->evaluation = (struct sd_evaluation){0};
    sweep->has_verdict =
        sd_sweep_list(sweep->ledger->directory, &experiment, &criteria, &sweep->no_verdict) == 0 &&
        sd_evaluate(&experiment, &criteria, &sweep->evaluation, &sweep->no_verdict) == 0;
    sd_criteria_free(&criteria);
    sd_experiment_free(&experiment);
    return sweep->has_verdict ? write_reports(sweep, err) : 0;
}

/* Returns how many of the wave's runs are still to finish, or -1. */
static int take_news(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    int due = 0;
    for (size_t i = 0; i < sweep->ledger->waves.at[number - 1].runs.len; i++) {
        struct sd_wave_run *entry = &sweep->ledger->waves.at[number - 1].runs.at[i];
        int rc = sd_ledger_refresh(sweep->ledger, number, entry, err);
        if (rc < 0)
            return -1;
        if (rc > 0)
            sd_tell_of_run(sweep->plan, sweep->ledger, verdict_of(sweep), number, entry);
        due += !entry->finished;
    }
    return due;
}

static int run_here(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    for (size_t i = 0; i < sweep->ledger->waves.at[number - 1].runs.len; i++) {
        const struct sd_wave_run *entry = &sweep->ledger->waves.at[number - 1].runs.at[i];
        struct sd_run_name run = {entry->arm, number};
        if (!entry->finished && (sd_attempt_here(sweep->plan, sweep->ledger, run, err) < 0 ||
                                 take_news(sweep, number, err) < 0))
            return -1;
    }
    return 0;
}

/* Files are looked at often, and Slurm's controller ever more seldom. */
static int run_in_slurm(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    struct sd_wave_jobs jobs = {0};
    int due;
    for (int look = 0, next_query = 0; (due = take_news(sweep, number, err)) > 0; look++) {
        if (look == next_query) {
            next_query += SD_MIN(5 + look / 10, MOST_LOOKS_BETWEEN_QUERIES);
            due = sd_slurm_tend(sweep->plan, sweep->ledger, number, &jobs, err);
        }
        if (due < 0)
            break;
        usleep(LOOK_EVERY_US);
    }
    bool has_jobs = false;
    SD_EACH (job, &jobs.followed)
        has_jobs |= job->id != NULL;
    sweep->ledger->waves.at[number - 1].in_queue = due < 0 && has_jobs;
    sd_wave_jobs_free(&jobs);
    return due;
}

static int run_wave(struct sd_sweep *sweep, int64_t number, struct sd_error *err)
{
    struct sd_wave *wave = &sweep->ledger->waves.at[number - 1];
    if (!wave->in_queue)
        wave->mode = sweep->plan->mode;
    bool is_here = wave->mode == SD_WAVE_LOCAL;
    wave->in_queue = !is_here;
    char *folder = sd_store_work_path(sd_ledger_store(sweep->ledger), "");
    int rc = save(sweep, err) < 0 ? -1 : sd_make_directory(folder, err);
    free(folder);
    if (rc == 0)
        rc = (is_here ? run_here : run_in_slurm)(sweep, number, err);
    struct sd_error later;
    if (save(sweep, rc < 0 ? &later : err) < 0 || rc < 0 || judge(sweep, err) < 0)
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
    if (sweep->plan->stack && sweep->has_verdict)
        sd_list_winners(sweep->plan, &sweep->evaluation.verdict, &winners);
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

int sd_sweep_run(struct sd_sweep *sweep, struct sd_error *err)
{
    struct sd_ledger *ledger = sweep->ledger;
    if (save(sweep, err) < 0 || judge(sweep, err) < 0)
        return -1;
    for (size_t i = 0; i < ledger->waves.len; i++)
        if (!is_finished(&ledger->waves.at[i]) && run_wave(sweep, (int64_t)i + 1, err) < 0)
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
