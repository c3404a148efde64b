#include "collect/window.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collect/detail.h"
#include "collect/devices.h"
#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/session.h"

enum {
    NO_SOURCE = SD__PB__STEP__SOURCE__OPTIMIZER + 1,
    OTHER_RANKS_PATIENCE_MS = 2000,
    STEPS_BEFORE_DETAIL = 5,
};

static struct {
    bool is_set;
    int64_t first, last;
    char progress_path[PATH_MAX];
    atomic_bool has_progress_file;
    atomic_int best_source; /* only marks of this source move the window */
    atomic_int steps_inside;
    _Atomic int64_t logged;       /* the latest step in the log */
    _Atomic int64_t ended_count;  /* the latest counted step of the best source to end */
    _Atomic int64_t count_offset; /* how far the log's numbers are ahead of the count */
} window = {.best_source = NO_SOURCE};

enum sd_window_phase sd_window_begin(const char *directory)
{
    const char *range = getenv("STEPDIFF_TRACE_STEPS");
    char *end = NULL;
    window.first = range ? strtoll(range, &end, 10) : 0;
    window.is_set = range && end != range;
    window.last = window.is_set && *end == '-' ? strtoll(end + 1, NULL, 10) : window.first;
    window.best_source = NO_SOURCE;
    window.logged = window.ended_count = -1;
    snprintf(window.progress_path, sizeof window.progress_path, "%s/" SD_LOGGED_STEP_FILE,
             directory);
    window.has_progress_file = window.is_set;
    return window.first <= 1 ? SD_INSIDE_WINDOW : SD_BEFORE_WINDOW;
}

static bool is_counted(int source)
{
    return source >= SD__PB__STEP__SOURCE__COUNTED_JOB;
}

static enum sd_window_phase phase_of(int64_t number, int64_t first)
{
    if (number < first)
        return SD_BEFORE_WINDOW;
    return number <= window.last ? SD_INSIDE_WINDOW : SD_AFTER_WINDOW;
}

bool sd_window_needs_log(void)
{
    return window.has_progress_file && is_counted(window.best_source) &&
           sd_session_phase() != SD_AFTER_WINDOW;
}

/* The number of the latest step in the log, or -1. Opening the file anew refreshes NFS's cache. */
static int64_t read_logged_step(void)
{
    char text[32] = "";
    int fd = open(window.progress_path, O_RDONLY | O_CLOEXEC);
    /* `record` creates the file before the job starts, so without it nobody reads the log. */
    if (fd < 0 && errno == ENOENT)
        window.has_progress_file = false;
    if (fd < 0)
        return -1;
    ssize_t len = read(fd, text, sizeof text - 1);
    close(fd);
    return len > 0 ? strtoll(text, NULL, 10) : -1;
}

/* A line follows the end of its step, so the largest lead of the log is the true one. */
static void learn_offset(void)
{
    int64_t logged = window.logged, counted = window.ended_count;
    if (counted >= 0 && logged - counted > window.count_offset)
        window.count_offset = logged - counted;
}

void sd_window_follow_log(void)
{
    int64_t logged = read_logged_step();
    if (logged < 0 || logged == INT64_MAX)
        return;
    window.logged = logged;
    learn_offset();
    /* A log line arrives after its step. Without step marks, start tracing one step early. */
    if (window.best_source == NO_SOURCE)
        sd_session_set_phase(phase_of(logged + 1, window.first - 1), false);
}

bool sd_source_is_outranked(Sd__Pb__Step__Source source)
{
    return (int)source > window.best_source;
}

/* CUPTI can be detached only while no thread launches work, so ranks leave the window together. */
static void wait_for_other_ranks(void)
{
    int64_t deadline = sd_steady_now() + OTHER_RANKS_PATIENCE_MS * SD_MS;
    while (window.steps_inside > 0 && sd_steady_now() < deadline)
        sd_sleep(SD_MS / 10);
}

bool sd_window_enter_step(Sd__Pb__Step__Source source, int64_t number)
{
    static _Thread_local bool was_inside;
    static _Thread_local int64_t entered[NO_SOURCE];
    int best = window.best_source;
    while ((int)source < best &&
           !atomic_compare_exchange_weak(&window.best_source, &best, (int)source))
        continue;
    if (!window.is_set && (int)source <= best)
        sd_detail_enter_step(entered[source]++ - STEPS_BEFORE_DETAIL);
    if (!window.is_set || (int)source > best)
        return false;
    sd_device_is_used((uint32_t)sd_current_device());
    number += is_counted((int)source) ? window.count_offset : 0;
    enum sd_window_phase phase = phase_of(number, window.first);
    bool is_inside = phase == SD_INSIDE_WINDOW;
    if (!is_inside)
        sd_detail_enter_step(-1);
    if (was_inside && !is_inside)
        wait_for_other_ranks();
    was_inside = is_inside;
    window.steps_inside += is_inside;
    if (is_inside || window.steps_inside == 0)
        sd_session_set_phase(phase, true);
    if (is_inside)
        sd_detail_enter_step(number - window.last + SD_DETAILED_STEPS - 1);
    return is_inside;
}

void sd_window_release(void)
{
    window.steps_inside--;
}

void sd_window_step_ended(Sd__Pb__Step__Source source, int64_t number)
{
    if (!is_counted((int)source) || sd_source_is_outranked(source))
        return;
    window.ended_count = number;
    learn_offset();
}
