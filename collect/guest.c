#include "collect/guest.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 * SD_MS + now.tv_nsec;
}

int64_t sd_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t sd_steady_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void sd_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / (1000 * SD_MS), ns % (1000 * SD_MS)}, NULL);
}

bool sd_await(const atomic_bool *flag, int64_t ns)
{
    int64_t deadline = sd_steady_now() + ns;
    while (!*flag && sd_steady_now() < deadline)
        sd_sleep(SD_MS);
    return *flag;
}

bool sd_start_thread(void *(*run)(void *), const char *name)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

void sd_complain(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "stepdiff: warning: %s\n", message);
}
