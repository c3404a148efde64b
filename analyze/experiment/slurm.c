#include "analyze/experiment/slurm.h"

#include <unistd.h>

#include "analyze/experiment/attempt.h"
#include "analyze/experiment/progress.h"
#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

enum {
    MOST_SUBMISSIONS = 4,
    MOST_SILENCES = 20,
};

/* The runs that one job runs. */
struct unit {
    const struct sd_plan *plan;
    struct sd_ledger *ledger;
    int64_t wave;
    struct sd_wave_run *first, *end;
    char *name;
};

/* Runs one of Slurm's commands. Returns what it printed, or NULL with its first line of errors. */
static char *ask(char *const *command, const char *input, struct sd_error *err)
{
    char *output;
    int status = sd_process_run((struct sd_process){command}, input, &output, err);
    if (status == 0)
        return output;
    if (status > 0)
        sd_error_set(err, "%s failed: %.*s", command[0], (int)strcspn(output, "\n"), output);
    free(output);
    return NULL;
}

static void add_run(struct sd_text *script, const struct unit *unit, const char *arm)
{
    sd_changes changes = {0};
    sd_strings words = {0};
    sd_plan_changes(unit->plan, sd_plan_arm(unit->plan, arm), &changes);
    sd_text_puts(script, "(\n");
    SD_EACH (change, &changes) {
        char *value = sd_changed_value(&changes, change->name, getenv(change->name));
        sd_text_printf(script, value ? "export %s=" : "unset %s", change->name);
        if (value)
            sd_quote_word(script, value);
        sd_text_puts(script, "\n");
        free(value);
    }
    sd_attempt_command(unit->plan, unit->ledger, (struct sd_run_name){arm, unit->wave}, &words);
    sd_text_puts(script, "exec");
    sd_quote_words(script, &words);
    sd_text_puts(script, "\n) || exit\n");
    sd_strings_free(&words);
    sd_changes_free(&changes);
}

static int submit(const struct unit *unit, struct sd_followed_job *job, struct sd_error *err)
{
    struct sd_text script = {0};
    sd_text_puts(&script, "#!/bin/sh\nexport STEPDIFF_SWEEP_JOB=1\n");
    for (const struct sd_wave_run *entry = unit->first; entry < unit->end; entry++)
        if (!entry->finished)
            add_run(&script, unit, entry->arm);
    char *log = sd_store_work_path(sd_ledger_store(unit->ledger), "slurm-%j.out");
    sd_strings command = {0};
    sd_push(&command, sd_strdup("sbatch"));
    sd_copy_words(&command, &unit->plan->sbatch_options);
    sd_push(&command, sd_strdup("--parsable"));
    sd_push(&command, sd_format("--job-name=%s", unit->name));
    sd_push(&command, sd_format("--output=%s", log));
    sd_push(&command, NULL);
    char *answer = ask(command.at, script.at, err);
    free(job->id);
    job->id = answer ? sd_format("%.*s", (int)strspn(answer, "0123456789"), answer) : NULL;
    job->submissions++;
    sd_strings_free(&command);
    free(script.at);
    free(log);
    free(answer);
    return job->id ? 0 : -1;
}

static bool is_among(const char *state, const char *const *states)
{
    while (*states && !sd_same(state, *states))
        states++;
    return *states != NULL;
}

/* Ends for which the run itself, or the user, is to blame. */
static const char *const fatal_states[] = {"TIMEOUT",  "OUT_OF_MEMORY", "FAILED",
                                           "DEADLINE", "CANCELLED",     NULL};
static const char *const other_ends[] = {"COMPLETED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL",
                                         "REVOKED",   "gone",      NULL};

/* From lines of "ID STATE NAME": that of the job followed, else a live one of the unit's name. */
static char *find_state(const char *queue, const struct unit *unit, struct sd_followed_job *job)
{
    for (const char *line = queue; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        char id[32], state[32], name[128];
        if (sscanf(line, "%31s %31s %127s", id, state, name) != 3 || !sd_same(name, unit->name))
            continue;
        if (!job->id && !is_among(state, fatal_states) && !is_among(state, other_ends))
            job->id = sd_strdup(id);
        if (sd_same(id, job->id))
            return sd_strdup(state);
    }
    return sd_strdup("gone");
}

static int fail_run(const struct unit *unit, struct sd_wave_run *entry,
                    const struct sd_followed_job *job, struct sd_error *err)
{
    struct sd_store store = sd_ledger_store(unit->ledger);
    struct sd_run_name run = {entry->arm, unit->wave};
    char *attempt = sd_store_last_attempt(store, run);
    attempt = attempt ? attempt : sd_store_begin(store, run, err);
    struct sd_outcome outcome = {sd_format("its Slurm job %s ended as %s", job->id, job->state),
                                 .job = sd_strdup(job->id)};
    int rc = attempt ? sd_store_finish(store, run, attempt, &outcome, err) : -1;
    sd_outcome_free(&outcome);
    free(attempt);
    return rc;
}

static struct sd_wave_run *first_unfinished(const struct unit *unit)
{
    struct sd_store store = sd_ledger_store(unit->ledger);
    for (struct sd_wave_run *entry = unit->first; entry < unit->end; entry++)
        if (!entry->finished && !sd_store_has(store, (struct sd_run_name){entry->arm, unit->wave}))
            return entry;
    return NULL;
}

static int tend_unit(const struct unit *unit, const char *queue, struct sd_followed_job *job,
                     struct sd_error *err)
{
    char *state = find_state(queue, unit, job);
    struct sd_wave_run *due = first_unfinished(unit);
    if (due && job->id && !sd_same(state, job->state) && !sd_same(state, "COMPLETING"))
        sd_tell("wave %lld: job %s (%s) is %s", (long long)unit->wave, job->id, due->arm, state);
    free(job->state);
    job->state = state;
    bool is_fatal = is_among(state, fatal_states);
    if (!due || (!is_fatal && !is_among(state, other_ends)))
        return 0;
    /* On a network file system, a finished run may take a moment to show. */
    if (job->id && sd_same(state, "COMPLETED") && ++job->patience < MOST_SILENCES)
        return 0;
    if (!job->id || (!is_fatal && job->submissions < MOST_SUBMISSIONS))
        return submit(unit, job, err);
    int rc = fail_run(unit, due, job, err);
    free(job->id);
    *job = (struct sd_followed_job){.state = job->state};
    return rc;
}

int sd_slurm_tend(const struct sd_plan *plan, struct sd_ledger *ledger, int64_t wave,
                  struct sd_wave_jobs *jobs, struct sd_error *err)
{
    char user[32];
    snprintf(user, sizeof user, "--user=%u", getuid());
    char *const command[] = {"squeue", "--noheader",        "--all", "--states=all",
                             user,     "--format=%A %T %j", NULL};
    char *queue = ask(command, "", err);
    /* A busy controller times out now and then, but one that never answered is a mistake. */
    if (!queue)
        return jobs->followed.len && ++jobs->silences < MOST_SILENCES ? 0 : -1;
    jobs->silences = 0;
    struct sd_wave *own = &ledger->waves.at[wave - 1];
    size_t width = own->mode == SD_WAVE_JOBS ? 1 : own->runs.len;
    int rc = 0;
    for (size_t i = 0; i * width < own->runs.len && rc == 0; i++) {
        struct sd_wave_run *first = &own->runs.at[i * width];
        struct unit unit = {plan,
                            ledger,
                            wave,
                            first,
                            first + width,
                            sd_format("stepdiff-%s-%lld%s%s", ledger->id, (long long)wave,
                                      width == 1 ? "-" : "", width == 1 ? first->arm : "")};
        if (i == jobs->followed.len)
            sd_append(&jobs->followed);
        rc = tend_unit(&unit, queue, &jobs->followed.at[i], err);
        free(unit.name);
    }
    free(queue);
    return rc;
}

void sd_wave_jobs_free(struct sd_wave_jobs *jobs)
{
    SD_EACH (job, &jobs->followed) {
        free(job->id);
        free(job->state);
    }
    sd_vec_free(&jobs->followed);
}
