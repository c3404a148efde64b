#include "analyze/launch/record/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 64 * 1024,
    /* After the job's end: the most that a pipe can hold, and the wait for a filter like tee. */
    LINGER_BYTES = 1 << 20,
    LINGER_MS = 1000,
};

struct channel {
    struct sd_relay *relay;
    int job_end;
    int source;      /* -1 after its end */
    int destination; /* -1 if the output is not passed on */
    pthread_t thread;
    bool has_thread;
};

struct sd_relay {
    struct channel channels[2];
    size_t count;
    int job_ended;              /* an eventfd */
    struct sd_journal *journal; /* NULL once the job has ended */
    int late_log;               /* takes the output from then on, or is -1 */
};

/* The job sees a terminal, whose bytes reach the real one as written. */
static int open_terminal(int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return -1;
    const char *name = grantpt(ends[0]) == 0 && unlockpt(ends[0]) == 0 ? ptsname(ends[0]) : NULL;
    ends[1] = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return -1;
    }
    struct termios modes;
    if (tcgetattr(ends[1], &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    return 0;
}

static int add_channel(struct sd_relay *relay, int destination)
{
    int ends[2];
    if (!(isatty(destination) && open_terminal(ends) == 0) && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    relay->channels[relay->count++] = (struct channel){relay, ends[1], ends[0], destination};
    return 0;
}

static bool same_file(int a, int b)
{
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct sd_relay *sd_relay_open(bool quiet, int job_ends[2], struct sd_error *err)
{
    struct sd_relay *relay = sd_alloc(1, sizeof *relay);
    /* Streams that end in one place share a channel, which alone keeps their order. */
    bool merged = !quiet && same_file(STDOUT_FILENO, STDERR_FILENO);
    relay->late_log = -1;
    relay->job_ended = eventfd(0, EFD_CLOEXEC);
    if (relay->job_ended < 0 || add_channel(relay, quiet ? -1 : STDOUT_FILENO) < 0 ||
        (!merged && add_channel(relay, quiet ? -1 : STDERR_FILENO) < 0)) {
        sd_error_set_errno(err, "cannot make a pipe for the job's output");
        free(relay);
        return NULL;
    }
    job_ends[0] = relay->channels[0].job_end;
    job_ends[1] = relay->channels[relay->count - 1].job_end;
    return relay;
}

static void relay_block(struct channel *channel)
{
    char block[BLOCK_BYTES];
    ssize_t got = read(channel->source, block, sizeof block);
    if (got < 0 && errno == EINTR)
        return;
    if (got <= 0) {
        close(channel->source);
        channel->source = -1;
        return;
    }
    struct sd_relay *relay = channel->relay;
    struct sd_slice bytes = {block, (size_t)got};
    if (relay->journal)
        sd_journal_add(relay->journal, (size_t)(channel - relay->channels), bytes);
    else if (relay->late_log >= 0)
        sd_write_fully(relay->late_log, bytes);
    /* What cannot be delivered is in the log, and the job never learns of it. */
    if (channel->destination >= 0)
        sd_write_fully(channel->destination, bytes);
}

static bool is_readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) > 0;
}

static void drain(struct channel *channel)
{
    /* A terminal hands over 4 KiB at a time. */
    for (int n = 0; n < LINGER_BYTES / 4096 && is_readable(channel->source, 0); n++)
        relay_block(channel);
    int64_t deadline = sd_clock_ns(CLOCK_MONOTONIC) + LINGER_MS * INT64_C(1000000);
    while (channel->source >= 0 && sd_clock_ns(CLOCK_MONOTONIC) < deadline)
        if (is_readable(channel->source, LINGER_MS / 10))
            relay_block(channel);
}

static void *run_channel(void *argument)
{
    struct channel *channel = argument;
    struct pollfd watched[] = {{.fd = channel->source, .events = POLLIN},
                               {.fd = channel->relay->job_ended, .events = POLLIN}};
    while (channel->source >= 0 && !watched[1].revents)
        if (poll(watched, SD_COUNT(watched), -1) > 0 && watched[0].revents)
            relay_block(channel);
    drain(channel);
    return NULL;
}

bool sd_relay_start(struct sd_relay *relay, struct sd_journal *journal)
{
    relay->journal = journal;
    for (struct channel *at = relay->channels; at < relay->channels + relay->count; at++) {
        at->has_thread = sd_start_relay_thread(&at->thread, run_channel, at);
        if (!at->has_thread)
            return false;
    }
    return true;
}

void sd_relay_drain(struct sd_relay *relay)
{
    struct channel *end = relay->channels + relay->count;
    for (struct channel *channel = relay->channels; channel < end; channel++)
        close(channel->job_end);
    eventfd_write(relay->job_ended, 1);
    for (struct channel *channel = relay->channels; channel < end; channel++)
        if (channel->has_thread)
            pthread_join(channel->thread, NULL);
    relay->journal = NULL;
}

/* Without a reader, a daemon that the job started would die of SIGPIPE. */
static void serve_in_background(struct channel *channel, const char *log)
{
    if (fork() != 0)
        return;
    for (int number = 1; number < NSIG; number++) {
        bool is_survived = number == SIGPIPE || number == SIGHUP || number == SIGXFSZ;
        signal(number, is_survived ? SIG_IGN : SIG_DFL);
    }
    if (log)
        channel->relay->late_log = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != channel->destination)
            close(fd);
    while (channel->source >= 0)
        relay_block(channel);
    _exit(0);
}

void sd_relay_close(struct sd_relay *relay, const char *log)
{
    for (struct channel *at = relay->channels; at < relay->channels + relay->count; at++) {
        if (at->source >= 0 && at->has_thread)
            serve_in_background(at, log);
        if (at->source >= 0)
            close(at->source);
    }
    close(relay->job_ended);
    free(relay);
}
