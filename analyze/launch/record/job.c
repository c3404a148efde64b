#include "analyze/launch/record/job.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/launch/record/witness.h"
#include "formats/base/process.h"

enum {
    /* How long the last output may take when a signal arrives after the job has ended. */
    GRACE_SECONDS = 2,
};

static struct {
    pid_t pid;
    int outputs[2];
    sigset_t awaited, inherited_mask;
    struct sd_witness witness;
} job;
static volatile sig_atomic_t final_status;

static void copy_window_size(void)
{
    for (int i = 0; i < 2; i++) {
        struct winsize size;
        if (ioctl(STDOUT_FILENO + i, TIOCGWINSZ, &size) == 0)
            ioctl(job.outputs[i], TIOCSWINSZ, &size);
    }
}

static void do_nothing(int number)
{
    (void)number;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Leaves an ignored signal ignored, so that the job inherits that, as it would from nohup. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    if (!is_ignored(number))
        sigaction(number, &action, NULL);
}

void sd_survive_failed_writes(void)
{
    handle(SIGPIPE, do_nothing);
    handle(SIGXFSZ, do_nothing);
}

/* Stop signals stay unblocked. If only the job stopped, a shell would wait for us for ever. */
static void block_signals(void)
{
    sigfillset(&job.awaited);
    sigdelset(&job.awaited, SIGTSTP);
    sigdelset(&job.awaited, SIGTTIN);
    sigdelset(&job.awaited, SIGTTOU);
    sigprocmask(SIG_BLOCK, &job.awaited, &job.inherited_mask);
}

int sd_job_start(char *const *command, const int outputs[2], struct sd_error *err)
{
    block_signals();
    memcpy(job.outputs, outputs, sizeof job.outputs);
    copy_window_size();

    /* SIGKILL cannot be passed on, and must not leave the job behind on its GPUs. */
    struct sd_process process = {command, .streams = (int[]){STDIN_FILENO, outputs[0], outputs[1]},
                                 .blocked = &job.inherited_mask, .death_signal = SIGKILL};
    job.pid = sd_process_start(&process, err);
    if (job.pid < 0) {
        sigprocmask(SIG_SETMASK, &job.inherited_mask, NULL);
        return -1;
    }
    sd_witness_start(&job.witness, &job.awaited);
    return 0;
}

static void pass_on(const siginfo_t *info)
{
    int number = info->si_signo;
    /* The job must be told of a new size after its own terminal has been given it. */
    if (number == SIGWINCH) {
        copy_window_size();
    } else if (getpgid(job.pid) == getpgrp() && sd_witness_saw(&job.witness, number)) {
        /* timeout(1) signals its child and then its group, which is meant as one signal. */
        sigset_t same;
        sigemptyset(&same);
        sigaddset(&same, number);
        if (number < SIGRTMIN)
            sigtimedwait(&same, NULL, &(struct timespec){0});
        return;
    }
    if (info->si_code == SI_QUEUE)
        sigqueue(job.pid, number, info->si_value);
    else
        kill(job.pid, number);
}

static void end_soon(int number)
{
    static volatile sig_atomic_t is_ending;
    if (number == SIGALRM)
        _exit(final_status);
    if (!is_ending)
        alarm(GRACE_SECONDS);
    is_ending = true;
}

/* From the job's end on, a fatal signal leaves this process a moment to finish the log. */
static void take_signals_back(void)
{
    for (int number = 1; number < NSIG; number++) {
        bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG ||
                           number == SIGWINCH || number == SIGPIPE || number == SIGXFSZ;
        bool is_fault =
            number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
        if (sigismember(&job.awaited, number) == 1 && !is_harmless && !is_fault)
            handle(number, end_soon);
    }
    sigprocmask(SIG_SETMASK, &job.inherited_mask, NULL);
}

int sd_job_wait(void)
{
    int status = 0;
    while (waitpid(job.pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        bool arrived = sigwaitinfo(&job.awaited, &info) > 0;
        if (arrived && info.si_signo != SIGCHLD && info.si_pid != getpid())
            pass_on(&info);
    }
    final_status = sd_shell_status(status);
    sd_witness_stop(&job.witness);
    take_signals_back();
    return status;
}

int sd_end_like_job(int status)
{
    if (WIFSIGNALED(status)) {
        /* A core of this process would replace the job's. */
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return sd_shell_status(status);
}
