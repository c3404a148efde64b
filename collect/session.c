#include "collect/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/activity.h"
#include "collect/cupti_library.h"
#include "collect/devices.h"
#include "collect/driver.h"
#include "collect/facts.h"
#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/sink.h"
#include "collect/steps.h"
#include "formats/model/facts.h"

enum {
    ROUND_MS = 20,
    ROUNDS_TO_SAMPLE = 5,
    ROUNDS_TO_FLUSH = 25,
    /* A long kernel can hold records back, but not for many flushes in a job that still runs. */
    MOST_SILENT_FLUSHES = 4,
    EXIT_PATIENCE_S = 5,
};

enum life {
    UNBORN,
    LIVE,
    OVER
};

static _Atomic enum life life;
static pthread_mutex_t birth = PTHREAD_MUTEX_INITIALIZER;
/* Held for every change below, and for every call that steers CUPTI or NVML. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool has_cuda, has_cupti;
    bool is_inside_window;
    atomic_bool is_settled_inside; /* follows it once CUPTI has been told */
    int yields;
    bool has_missed_work;
    struct sd_extras extras;
    struct sd_gap_event gap; /* open while `begin` is set */
    int64_t awaited_tick;
    int silent_flushes;
} state;

static void give_up(const char *reason)
{
    state.has_cupti = false;
    sd_emit_fact(SD_NATIVE_NOT_TRACED, reason);
    sd_sink_insist();
    sd_complain("no GPU work is recorded: %s", reason);
}

/* A gap is written when it opens too, in case the process is killed in it. */
static void set_gap(bool is_open, Sd__Pb__Gap__Cause cause, int64_t at)
{
    if (state.gap.begin && is_open && state.gap.cause == cause)
        return;
    if (state.gap.begin)
        sd_emit_gap(state.gap.cause, state.gap.begin, at, 0);
    state.gap = (struct sd_gap_event){.begin = is_open ? at : 0, .cause = cause};
    if (is_open)
        sd_emit_gap(cause, at, 0, 0);
}

/* After a flush of everything, the last tick is back unless CUPTI now answers to somebody else. */
static void check_displacement(void)
{
    if (sd_activity_heard() < state.awaited_tick)
        sd_emit_gap(SD__PB__GAP__CAUSE__DISPLACED, SD_MAX(sd_activity_heard(), 1), sd_now(), 0);
    state.awaited_tick = 0;
    state.silent_flushes = 0;
}

static void start_tracing(void)
{
    if (!state.has_missed_work)
        state.extras.allocations = true;
    else if (state.extras.allocations)
        sd_devices_look_back();
    const char *fault = sd_activity_start(state.has_missed_work, state.extras);
    if (fault) {
        char reason[200];
        snprintf(reason, sizeof reason, "CUPTI answered %s; see 'stepdiff doctor'", fault);
        give_up(reason);
    }
    sd_activity_tick();
    set_gap(false, 0, sd_now());
}

/* Brings CUPTI into line with the state. */
static void settle(void)
{
    if (!state.has_cupti || life != LIVE)
        return;
    if (state.is_inside_window && !state.yields) {
        if (!sd_activity_is_on())
            start_tracing();
        return;
    }
    bool was_on = sd_activity_is_on();
    sd_activity_tick();
    set_gap(true,
            state.is_inside_window ? SD__PB__GAP__CAUSE__YIELDED
                                   : SD__PB__GAP__CAUSE__OUTSIDE_WINDOW,
            sd_now());
    state.has_missed_work = true;
    if (was_on)
        sd_activity_stop();
    if (state.yields && (was_on || sd_activity_holds_buffers())) {
        sd_activity_drain();
        check_displacement();
    }
    if (was_on && state.extras.allocations)
        sd_devices_look_away();
}

static void flush_and_tick(void)
{
    if (state.yields || !(sd_activity_is_on() || sd_activity_holds_buffers()))
        return;
    sd_activity_flush(false);
    if (sd_activity_heard() < state.awaited_tick) {
        state.silent_flushes++;
    } else if (sd_activity_is_on() && sd_device_count()) {
        state.silent_flushes = 0;
        state.awaited_tick = sd_now() - SD_MS;
        sd_activity_tick();
    }
}

static void *run_monitor(void *unused)
{
    unsigned stride = sd_has_window() ? 1 : ROUNDS_TO_SAMPLE;
    for (unsigned round = stride; life == LIVE; round += stride) {
        sd_sleep(SD_MS * ROUND_MS * stride);
        if (sd_has_window())
            sd_follow_log();
        pthread_mutex_lock(&control);
        if (life == LIVE && round % ROUNDS_TO_SAMPLE == 0) {
            sd_devices_discover();
            sd_devices_sample();
        }
        if (life == LIVE && round % ROUNDS_TO_FLUSH == 0)
            flush_and_tick();
        pthread_mutex_unlock(&control);
    }
    return unused;
}

/* The driver may be half gone by now, so this makes no call of CUDA. */
static void take_last_records(void)
{
    /* If CUPTI has changed hands, a flush would call a profiler that may have shut down. */
    if (!state.yields && state.silent_flushes < MOST_SILENT_FLUSHES &&
        (sd_activity_is_on() || sd_activity_holds_buffers()))
        sd_activity_flush(true);
    check_displacement();
    sd_devices_sample();
    set_gap(false, 0, sd_now());
}

static void finish(void)
{
    SD_KEEP_ERRNO;
    if (atomic_exchange(&life, OVER) != LIVE)
        return;
    struct timespec deadline = {time(NULL) + EXIT_PATIENCE_S};
    if (pthread_mutex_timedlock(&control, &deadline) != 0)
        return;
    if (state.has_cupti)
        take_last_records();
    else if (!state.has_cuda && getenv("NSYS_PROFILING_SESSION_ID"))
        give_up("Nsight Systems is attached, and has CUPTI to itself");
    pthread_mutex_unlock(&control);
    sd_sink_close();
}

/* A child of a process that has started CUDA cannot use it. Any other begins afresh. */
static void after_fork(void)
{
    sd_keep_unlock();
    pthread_mutex_init(&birth, NULL);
    pthread_mutex_init(&control, NULL);
    sd_sink_forget();
    life = state.has_cuda ? OVER : UNBORN;
}

static enum life begin(void)
{
    static bool has_handlers;
    const char *directory = getenv("STEPDIFF_DIR");
    if (!directory || !*directory || !sd_sink_open(directory))
        return OVER;
    if (!has_handlers &&
        (pthread_atfork(sd_keep_lock, sd_keep_unlock, after_fork) != 0 || atexit(finish) != 0))
        return OVER;
    has_handlers = true;
    sd_note_process();
    state.is_settled_inside = state.is_inside_window = sd_steps_begin(directory);
    return LIVE;
}

bool sd_session_is_live(void)
{
    if (life == UNBORN) {
        pthread_mutex_lock(&birth);
        if (life == UNBORN)
            life = begin();
        pthread_mutex_unlock(&birth);
    }
    return life == LIVE;
}

void sd_session_set_window(bool is_inside)
{
    if (state.is_settled_inside == is_inside)
        return;
    pthread_mutex_lock(&control);
    state.is_inside_window = is_inside;
    settle();
    state.is_settled_inside = is_inside;
    pthread_mutex_unlock(&control);
}

void sd_session_yield(void)
{
    pthread_mutex_lock(&control);
    if (state.yields++ == 0)
        settle();
    pthread_mutex_unlock(&control);
}

void sd_session_resume(void)
{
    pthread_mutex_lock(&control);
    if (state.yields > 0 && --state.yields == 0)
        settle();
    pthread_mutex_unlock(&control);
}

static void attach(void)
{
    state.has_cuda = true;
    sd_driver_find();
    sd_note_settings();
    if (getenv("NSYS_PROFILING_SESSION_ID")) {
        give_up("Nsight Systems is attached, and has CUPTI to itself");
    } else if (!sd_cupti_load()) {
        give_up("libcupti.so.12 or .13 was not found; put its folder on LD_LIBRARY_PATH");
    } else {
        state.has_cupti = true;
        const char *no_memsets = getenv("STEPDIFF_NO_MEMSETS");
        state.extras.memsets = !no_memsets || strcmp(no_memsets, "1") != 0;
        sd_emit_fact(SD_FACT_PROFILER,
                     state.extras.memsets ? SD_PROFILER_OURS : SD_PROFILER_NO_MEMSETS);
        sd_emit_number("cupti", sd_cupti.version);
        settle();
        /* Handlers run in reverse, and this one must come before CUPTI's own. */
        if (atexit(finish) != 0 || !sd_start_thread(run_monitor, "stepdiff-flush"))
            sd_complain("records are fetched only as CUPTI's buffers fill");
    }
}

/* The driver calls this as it starts, because CUDA_INJECTION64_PATH names this library. */
SD_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    SD_KEEP_ERRNO;
    if (!sd_session_is_live())
        return 1;
    pthread_mutex_lock(&control);
    if (!state.has_cuda)
        attach();
    pthread_mutex_unlock(&control);
    return 1;
}
