#include "analyze/experiment/supervise.h"

#include <math.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "analyze/launch/record/journal.h"
#include "formats/base/process.h"

enum {
    /* A killed process may need this long to release its GPU. */
    DYING_S = 60,
    /* Slurm ends a job's steps before it tells the batch script why. */
    SLURM_NOTICE_S = 2,
};

double sd_seconds_now(void)
{
    return (double)sd_clock_ns(CLOCK_MONOTONIC) / 1e9;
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

void sd_begin_supervision(void)
{
    sigset_t signals = awaited_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    /* torchrun's workers are such orphans, since they have sessions of their own. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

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

enum sd_waited sd_wait_for(pid_t pid, double seconds, int *status)
{
    sigset_t signals = awaited_signals();
    double deadline = sd_seconds_now() + seconds;
    while (!reap(pid, status)) {
        double left = fmin(deadline - sd_seconds_now(), 3600);
        struct timespec wait = {(time_t)fmax(left, 0), (long)(fmod(fmax(left, 0), 1) * 1e9)};
        int signal = sigtimedwait(&signals, NULL, &wait);
        if (signal > 0 && signal != SIGCHLD)
            return SD_WAITED_STOPPED;
        if (signal < 0 && left <= 0)
            return SD_WAITED_TIMED_OUT;
    }
    return SD_WAITED_ENDED;
}

void sd_ask_to_end(pid_t pid)
{
    if (kill(-pid, SIGTERM) < 0) /* it has not made its group yet */
        kill(pid, SIGTERM);
}

/* Nothing of one run may still hold the GPU when the next begins. */
enum sd_waited sd_end_supervision(pid_t pid, enum sd_waited waited, int status)
{
    kill(-pid, SIGKILL);
    if (!sd_kill_children(DYING_S))
        fputs("stepdiff: a process of this run cannot be killed, and may disturb the next\n",
              stderr);
    bool may_be_slurm = (status || waited) && getenv("SLURM_JOB_ID");
    return sd_wait_for(0, may_be_slurm ? SLURM_NOTICE_S : 0, &status) == SD_WAITED_STOPPED
               ? SD_WAITED_STOPPED
               : waited;
}
