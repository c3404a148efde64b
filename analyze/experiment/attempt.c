#include "analyze/experiment/attempt.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analyze/experiment/cause.h"
#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

enum {
    GRACE_S = 10,
    /* A killed process may need this long to release its GPU. */
    DYING_S = 60,
    /* Slurm ends a job's steps before it tells the batch script why. */
    SLURM_NOTICE_S = 2,
};

static char *own_program(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : sd_strdup("stepdiff");
}

struct sd_task sd_attempt_task(const struct sd_plan *plan, const struct sd_ledger *ledger,
                               struct sd_run_name run)
{
    struct sd_task task = {0};
    sd_changes changes = {0};
    sd_plan_changes(plan, sd_plan_arm(plan, run.arm), &changes);
    sd_changes_resolve(&changes, &task.variables);
    sd_changes_free(&changes);
    sd_strings *words = &task.command;
    char *directory = realpath(ledger->directory, NULL);
    sd_push(words, own_program());
    sd_push(words, sd_strdup("sweep-run"));
    sd_push(words, directory ? directory : sd_strdup(ledger->directory));
    sd_push(words, sd_strdup(ledger->id));
    sd_push(words, sd_strdup(run.arm));
    sd_push(words, sd_format("%lld", (long long)run.wave));
    sd_push(words, sd_format("%.3f", plan->timeout_s));
    sd_plan_recording(plan, words);
    sd_push(words, sd_strdup("--"));
    sd_plan_command(plan, sd_plan_arm(plan, run.arm), words);
    return task;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double sd_seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static sigset_t awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < SD_COUNT(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

static pid_t start_recorder(const struct sd_attempt *attempt, const char *path,
                            struct sd_error *err)
{
    sd_strings words = {0};
    char *name = sd_path_name(path);
    sd_push(&words, own_program());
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
    sd_push(&recorder.variables, sd_format("STEPDIFF_ARM=%s", attempt->run.arm));
    sd_push(&recorder.variables, sd_format("STEPDIFF_WAVE=%lld", (long long)attempt->run.wave));
    sd_push(&recorder.variables, sd_format("STEPDIFF_RUN_ID=%s-%s", attempt->store.id, name));
    sd_push(&recorder.variables, sd_strdup("STEPDIFF_DIR"));
    pid_t pid = sd_process_start(&recorder, err);
    close(streams[0]);
    sd_strings_free(&recorder.variables);
    sd_strings_free(&words);
    free(name);
    return pid;
}

enum ending {
    ENDED,
    TIMED_OUT,
    STOPPED,
};

/* Reaps every child that has ended, adopted ones too. Returns whether `pid` was among them. */
static bool reap(pid_t pid, int *status)
{
    int own_status;
    for (pid_t ended; (ended = waitpid(-1, &own_status, WNOHANG)) > 0;) {
        if (ended == pid) {
            *status = own_status;
            return true;
        }
    }
    return false;
}

/* Waits for the process to end. With a `pid` of 0, it only waits for a signal to stop. */
static enum ending await(pid_t pid, double seconds, int *status)
{
    sigset_t signals = awaited_signals();
    double deadline = seconds_on(CLOCK_MONOTONIC) + seconds;
    while (!reap(pid, status)) {
        double left = fmin(deadline - seconds_on(CLOCK_MONOTONIC), 3600);
        struct timespec wait = {(time_t)fmax(left, 0), (long)(fmod(fmax(left, 0), 1) * 1e9)};
        int signal = sigtimedwait(&signals, NULL, &wait);
        if (signal > 0 && signal != SIGCHLD)
            return STOPPED;
        if (signal < 0 && left <= 0)
            return TIMED_OUT;
    }
    return ENDED;
}

/* Nothing of one run may still hold the GPU when the next begins. */
static enum ending supervise(pid_t pid, double timeout_s, int *status)
{
    enum ending ending = await(pid, timeout_s > 0 ? timeout_s : INFINITY, status);
    if (ending != ENDED) {
        if (kill(-pid, SIGTERM) < 0) /* the recorder has not made its group yet */
            kill(pid, SIGTERM);
        ending = await(pid, GRACE_S, status) == STOPPED ? STOPPED : ending;
    }
    kill(-pid, SIGKILL);
    if (!sd_kill_children(DYING_S))
        fputs("stepdiff: a process of this run cannot be killed, and may disturb the next\n",
              stderr);
    bool may_be_slurm = (*status || ending) && getenv("SLURM_JOB_ID");
    return await(0, may_be_slurm ? SLURM_NOTICE_S : 0, status) == STOPPED ? STOPPED : ending;
}

static char *failure_of(const struct sd_attempt *attempt, const char *path, enum ending ending,
                        int status)
{
    struct sd_text failure = {0};
    if (ending == TIMED_OUT)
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

static char *node_name(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return sd_strdup(getenv("SLURM_JOB_NODELIST") ? getenv("SLURM_JOB_NODELIST") : host);
}

/* Waits for any local run of an earlier, killed sweep to end. */
static void wait_for_turn(struct sd_store store)
{
    char *path = sd_store_work_path(store, ".turn");
    int fd = getenv("STEPDIFF_SWEEP_JOB") ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd >= 0 && lockf(fd, F_LOCK, 0) < 0)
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
    sigset_t signals = awaited_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct sd_outcome outcome = {NULL, node_name(), sd_strdup(getenv("SLURM_JOB_ID")),
                                 seconds_on(CLOCK_REALTIME), -seconds_on(CLOCK_MONOTONIC)};
    /* Adopt the job's orphans, such as torchrun's workers, which have sessions of their own. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t pid = start_recorder(attempt, path, err);
    int status = 0, rc = pid < 0 ? -1 : 1;
    enum ending ending = pid < 0 ? STOPPED : supervise(pid, attempt->timeout_s, &status);
    outcome.seconds += seconds_on(CLOCK_MONOTONIC);
    char *log_fault = sd_store_log_fault(path);
    char *manifest = sd_path_join(path, "run.json");
    if (ending == ENDED && status == 0 && !sd_exists(manifest)) {
        rc = sd_fail(err, "%s: the run could not be recorded, so it does not count", path);
    } else if (ending != STOPPED && !log_fault) {
        outcome.failure = failure_of(attempt, path, ending, status);
        rc = sd_store_finish(attempt->store, attempt->run, path, &outcome, err);
    }
    free(manifest);
    free(log_fault);
    sd_outcome_free(&outcome);
    free(path);
    return rc;
}
