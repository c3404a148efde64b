#include "analyze/launch/record/job.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/launch/record/witness.h"
#include "formats/base/text.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
    /* For the last output, once the job has ended and a signal asks the same of us. */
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

/* The job inherits ignored signals, as from nohup, but no handler. So neither kind changes. */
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

static _Noreturn void become_job(char *const *command, const int outputs[2], pid_t parent)
{
    /* SIGKILL cannot be passed on, and must not leave the job behind on its GPUs. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    dup2(outputs[0], STDOUT_FILENO);
    dup2(outputs[1], STDERR_FILENO);
    execvp(command[0], command);
    int cause = errno;
    bool is_setting = cause == ENOENT && strchr(command[0], '=');
    char *name = sd_printable(command[0]);
    name[is_setting ? strcspn(name, "=") + 1 : strlen(name)] = '\0';
    dprintf(STDERR_FILENO, "stepdiff: cannot run %s%s\n", name,
            is_setting ? "...: put `env` before the settings" : sd_format(": %s", strerror(cause)));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Those that stop a process are left to stop this one, or a shell would wait for it for ever. */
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
    signal(SIGCHLD, SIG_DFL); /* if ignored, it would take the job's status with it */
    memcpy(job.outputs, outputs, sizeof job.outputs);
    copy_window_size();

    pid_t parent = getpid();
    job.pid = fork();
    if (job.pid == 0) {
        sigprocmask(SIG_SETMASK, &job.inherited_mask, NULL);
        become_job(command, outputs, parent);
    }
    if (job.pid < 0) {
        sigprocmask(SIG_SETMASK, &job.inherited_mask, NULL);
        return sd_fail_errno(err, "cannot start the job");
    }
    sd_witness_start(&job.witness, &job.awaited);
    return 0;
}

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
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

/* Once the job has ended, a signal that would kill this process leaves it time to finish the log.
 */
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
    final_status = shell_status(status);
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
    return shell_status(status);
}
