#include "analyze/experiment/attempt.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/experiment/cause.h"
#include "analyze/experiment/in_run.h"
#include "analyze/experiment/supervise.h"
#include "analyze/experiment/via.h"
#include "analyze/launch/record/journal.h"
#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

#define SCRIPTED_VARIABLE "STEPDIFF_SWEEP_SCRIPT"

struct sd_task sd_attempt_task(const struct sd_plan *plan, const struct sd_ledger *ledger,
                               struct sd_run_name run, int64_t slot)
{
    const struct sd_planned_arm *arm = sd_plan_arm(plan, run.arm);
    struct sd_task task = {0};
    sd_strings *words = &task.command;
    char *directory = realpath(ledger->directory, NULL);
    sd_push(words, sd_own_program());
    sd_push(words, sd_strdup("sweep-run"));
    sd_push(words, directory ? directory : sd_strdup(ledger->directory));
    sd_push(words, sd_strdup(ledger->id));
    sd_push(words, sd_strdup(run.arm));
    sd_push(words, sd_format("%lld", (long long)run.wave));
    sd_push(words, sd_format("%.3f", plan->timeout_s));
    sd_plan_recording(plan, words);
    sd_push(words, sd_strdup("--"));
    sd_plan_command(plan, arm, words);
    sd_push(&task.variables, sd_format("STEPDIFF_SLOT=%lld", (long long)slot));
    if (sd_plan_needs_script(plan)) {
        struct sd_scripted_run scripted = sd_scripted_run_of(plan, run, slot);
        char *text = sd_scripted_run_print(&scripted);
        sd_push(&task.variables, sd_format(SCRIPTED_VARIABLE "=%s", text));
        free(text);
        sd_scripted_run_free(&scripted);
    } else {
        sd_changes changes = {0};
        sd_plan_changes(plan, arm, &changes);
        sd_add_rotation(plan, run.wave, &changes);
        sd_changes_resolve(&changes, &task.variables);
        sd_changes_free(&changes);
        task.directory = arm->directory;
    }
    return task;
}

static pid_t start_recorder(const struct sd_attempt *attempt, const char *path, const char *run_id,
                            struct sd_error *err)
{
    sd_strings words = {0};
    sd_push(&words, sd_own_program());
    sd_push(&words, sd_strdup("record"));
    sd_push(&words, sd_strdup("--quiet"));
    sd_push(&words, sd_format("--output=%s", path));
    for (char **word = attempt->recording; *word; word++)
        sd_push(&words, sd_strdup(*word));
    sd_push(&words, NULL);
    int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), STDOUT_FILENO, STDERR_FILENO};
    /* Without a terminal, a password prompt fails at once instead of stopping the run. */
    struct sd_process recorder = {words.at, .streams = streams, .own_session = true,
                                  .death_signal = SIGTERM};
    sd_push(&recorder.variables, sd_format("STEPDIFF_RUN_ID=%s", run_id));
    sd_push(&recorder.variables, sd_strdup("STEPDIFF_DIR"));
    pid_t pid = sd_process_start(&recorder, err);
    close(streams[0]);
    sd_strings_free(&recorder.variables);
    sd_strings_free(&words);
    return pid;
}

static char *failure_of(const struct sd_attempt *attempt, const char *path, enum sd_waited waited,
                        int status)
{
    struct sd_text failure = {0};
    if (waited == SD_WAITED_TIMED_OUT)
        sd_text_printf(&failure, "it timed out after %g s", attempt->timeout_s);
    else if (WIFSIGNALED(status))
        sd_text_printf(&failure, "it was ended by signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    else if (status)
        sd_text_printf(&failure, "it exited with status %d", WEXITSTATUS(status));
    if (failure.len)
        sd_add_cause(&failure, path, attempt->recording);
    return failure.at;
}

/* Returns as sd_run_script does. */
static int run_recorder(const struct sd_attempt *attempt, const char *path, const char *run_id,
                        struct sd_outcome *outcome, struct sd_error *err)
{
    pid_t pid = start_recorder(attempt, path, run_id, err);
    if (pid < 0)
        return -1;
    int status = 0;
    enum sd_waited waited =
        sd_wait_for(pid, attempt->timeout_s > 0 ? attempt->timeout_s : INFINITY, &status);
    if (waited != SD_WAITED_ENDED) {
        sd_ask_to_end(pid);
        if (sd_wait_for(pid, SD_GRACE_S, &status) == SD_WAITED_STOPPED)
            waited = SD_WAITED_STOPPED;
    }
    waited = sd_end_supervision(pid, waited, status);
    if (waited == SD_WAITED_STOPPED)
        return 1;
    outcome->failure = failure_of(attempt, path, waited, status);
    outcome->command_s = sd_store_command_seconds(path);
    char *manifest = sd_path_join(path, "run.json");
    bool is_lost = !outcome->failure && !sd_exists(manifest);
    free(manifest);
    return is_lost ? sd_fail(err, "%s: the run could not be recorded, so it does not count", path)
                   : 0;
}

static int run_job(const struct sd_attempt *attempt, const char *path, struct sd_outcome *outcome,
                   struct sd_error *err)
{
    char *run_id = sd_store_run_id(attempt->store, path), *output = sd_format("%s.out", path);
    char *wave = sd_format("%lld", (long long)attempt->run.wave);
    setenv("STEPDIFF_ARM", attempt->run.arm, true);
    setenv("STEPDIFF_WAVE", wave, true);
    struct sd_scripted_run scripted = sd_scripted_run_parse(getenv(SCRIPTED_VARIABLE));
    unsetenv(SCRIPTED_VARIABLE);
    int rc = scripted.definitions
                 ? sd_run_script(&(struct sd_scripted_attempt){&scripted, run_id, path, output},
                                 attempt->timeout_s, outcome, err)
                 : run_recorder(attempt, path, run_id, outcome, err);
    /* The script names its own host, but a Slurm job may have many. */
    if (!scripted.wrapper.len && getenv("SLURM_JOB_NODELIST")) {
        free(outcome->node);
        outcome->node = sd_strdup(getenv("SLURM_JOB_NODELIST"));
    }
    sd_scripted_run_free(&scripted);
    free(wave);
    free(output);
    free(run_id);
    return rc;
}

/* Waits for any local run of an earlier, killed sweep to leave this slot. */
static void wait_for_turn(struct sd_store store)
{
    char *path = sd_store_work_path(store, ".turn");
    int fd = getenv("STEPDIFF_SWEEP_JOB") ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    off_t slot = getenv("STEPDIFF_SLOT") ? strtol(getenv("STEPDIFF_SLOT"), NULL, 10) : 0;
    if (fd >= 0 && (lseek(fd, slot, SEEK_SET) < 0 || lockf(fd, F_LOCK, 1) < 0))
        close(fd);
    free(path);
}

int sd_attempt_make(const struct sd_attempt *attempt, struct sd_error *err)
{
    wait_for_turn(attempt->store);
    if (sd_store_has(attempt->store, attempt->run))
        return 0;
    char *path = sd_store_begin(attempt->store, attempt->run, err);
    if (!path)
        return -1;
    sd_begin_supervision();
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct sd_outcome outcome = {NULL, sd_strdup(host), sd_strdup(getenv("SLURM_JOB_ID")),
                                 (double)sd_clock_ns(CLOCK_REALTIME) / 1e9, -sd_seconds_now()};
    int rc = run_job(attempt, path, &outcome, err);
    outcome.seconds += sd_seconds_now();
    char *log_fault = sd_store_log_fault(path);
    if (rc == 0)
        rc = log_fault ? 1 : sd_store_finish(attempt->store, attempt->run, path, &outcome, err);
    free(log_fault);
    sd_outcome_free(&outcome);
    free(path);
    return rc;
}
