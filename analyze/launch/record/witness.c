#include "analyze/launch/record/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/launch/record/journal.h"

#define MS INT64_C(1000000)

enum {
    /* A scheduler signals a job's processes one after another. */
    PATIENCE_MS = 50,
    /* A signal that reached only the witness says nothing about a later one. */
    MEMORY_MS = 1000,
    ROLL_CALL_PATIENCE_MS = 1000,
    /* The number under which the witness answers a roll call. No signal has it. */
    ROLL_CALL = 0,
};

struct report {
    int64_t number, time;
};

/* Otherwise `pkill stepdiff` would reach the witness too, and the signal would not be passed on. */
static void drop_name(void)
{
    prctl(PR_SET_NAME, "signal-witness");
    FILE *words = fopen("/proc/self/cmdline", "re");
    for (char *at = program_invocation_name; words && getc(words) != EOF; at++)
        *at = '\0';
    if (words)
        fclose(words);
}

static _Noreturn void be_witness(const sigset_t *signals, int reports, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    drop_name();
    while (getppid() == parent) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) < 0)
            continue;
        bool is_roll_call = info.si_code == SI_USER && info.si_pid == parent;
        struct report report = {is_roll_call ? ROLL_CALL : info.si_signo,
                                sd_clock_ns(CLOCK_MONOTONIC)};
        if (write(reports, &report, sizeof report) < 0)
            break;
    }
    _exit(0);
}

void sd_witness_start(struct sd_witness *witness, const sigset_t *signals)
{
    *witness = (struct sd_witness){.pid = -1, .reports = -1};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t parent = getpid();
    witness->pid = fork();
    if (witness->pid == 0)
        be_witness(signals, ends[1], parent);
    close(ends[1]);
    witness->reports = ends[0];
}

static bool read_report(struct sd_witness *witness, int64_t deadline)
{
    struct report report;
    struct pollfd watched = {.fd = witness->reports, .events = POLLIN};
    int64_t left = SD_MAX(deadline - sd_clock_ns(CLOCK_MONOTONIC), 0);
    if (poll(&watched, 1, (int)(left / MS)) <= 0 ||
        read(witness->reports, &report, sizeof report) != sizeof report)
        return false;
    witness->seen_at[report.number] = report.time;
    return true;
}

static bool await_report(struct sd_witness *witness, int number, int64_t since, int64_t deadline)
{
    while (!witness->seen_at[number] || witness->seen_at[number] < since)
        if (!read_report(witness, deadline))
            return false;
    witness->seen_at[number] = 0;
    return true;
}

bool sd_witness_saw(struct sd_witness *witness, int number)
{
    int64_t now = sd_clock_ns(CLOCK_MONOTONIC), since = now - MEMORY_MS * MS;
    if (await_report(witness, number, since, now + PATIENCE_MS * MS))
        return true;
    /* On a busy machine the witness may not have run yet. It takes the highest signal last. */
    if (witness->pid > 0 && kill(witness->pid, SIGRTMAX) == 0)
        await_report(witness, ROLL_CALL, now, now + ROLL_CALL_PATIENCE_MS * MS);
    return await_report(witness, number, since, now);
}

void sd_witness_stop(struct sd_witness *witness)
{
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
    if (witness->reports >= 0)
        close(witness->reports);
}
