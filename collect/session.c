#include "collect/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/activity.h"
#include "collect/cupti_library.h"
#include "collect/detail.h"
#include "collect/devices.h"
#include "collect/driver.h"
#include "collect/facts.h"
#include "collect/graph_nodes.h"
#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/nccl_plugin.h"
#include "collect/queue.h"
#include "collect/steps.h"
#include "formats/wire/fact_names.h"

enum {
    LOG_EVERY_MS = 20,
    FLUSH_EVERY_MS = 500,
    EXIT_PATIENCE_S = 5,
};

enum life {
    UNBORN,
    LIVE,
    OVER
};

static _Atomic enum life life;
static pthread_mutex_t birth = PTHREAD_MUTEX_INITIALIZER;
/* Held for every change below, and for every call that steers CUPTI. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool has_cuda, has_cupti;
    enum sd_window_phase phase;
    _Atomic enum sd_window_phase settled_phase; /* follows `phase` once CUPTI has been told */
    int yields;
    bool has_missed_work;
    struct sd_extras extras;
    struct sd_gap_event gap; /* open while `begin` is set */
} state;

static void give_up(const char *reason)
{
    state.has_cupti = false;
    sd_emit_fact(SD_NATIVE_NOT_TRACED, reason);
    sd_queue_force_file();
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

static void start_tracing(void)
{
    if (!state.has_missed_work)
        state.extras.allocations = true;
    else if (state.extras.allocations)
        sd_devices_resume();
    const char *fault = sd_activity_start(state.has_missed_work, state.extras);
    if (fault) {
        char reason[200];
        snprintf(reason, sizeof reason, "CUPTI answered %s; see 'stepdiff doctor'", fault);
        give_up(reason);
    }
    sd_activity_tick();
    set_gap(false, 0, sd_now());
}

static void leave_window(bool job_waits)
{
    const char *obstacle = "the job marks no steps, at which it could pause";
    if (job_waits)
        obstacle = sd_activity_detach();
    else
        sd_activity_stop();
    sd_emit_fact(SD_NATIVE_STILL_ATTACHED, obstacle);
}

/* Brings CUPTI into line with the state. */
static void settle(bool job_waits)
{
    if (!state.has_cupti || life != LIVE)
        return;
    bool was_on = sd_activity_is_on(), is_inside = state.phase == SD_INSIDE_WINDOW;
    if (is_inside && !state.yields) {
        if (!was_on)
            start_tracing();
        return;
    }
    sd_activity_tick();
    set_gap(true, is_inside ? SD__PB__GAP__CAUSE__YIELDED : SD__PB__GAP__CAUSE__OUTSIDE_WINDOW,
            sd_now());
    state.has_missed_work = true;
    if (state.yields)
        sd_activity_hand_over();
    else if (was_on)
        leave_window(job_waits);
    if (was_on && state.extras.allocations)
        sd_devices_pause(state.phase != SD_AFTER_WINDOW);
}

/* NVML can be slow, so it is asked without the lock for which the job's threads may wait. */
static void sample_and_flush(int64_t elapsed_ms)
{
    pthread_mutex_lock(&control);
    if (life == LIVE)
        sd_devices_discover();
    if (life == LIVE && elapsed_ms % FLUSH_EVERY_MS == 0)
        sd_activity_poll();
    pthread_mutex_unlock(&control);
    if (life == LIVE)
        sd_devices_sample(elapsed_ms);
}

static void *run_monitor(void *unused)
{
    for (int64_t slept_ms = 0; life == LIVE;) {
        int64_t period = sd_window_needs_log() ? LOG_EVERY_MS : SD_SAMPLE_EVERY_MS;
        int64_t nap = period - slept_ms % period;
        sd_sleep(nap * SD_MS);
        slept_ms += nap;
        if (sd_window_needs_log())
            sd_window_follow_log();
        if (slept_ms % SD_SAMPLE_EVERY_MS == 0)
            sample_and_flush(slept_ms);
    }
    return unused;
}

/* The driver may be half gone by now, so this makes no call of CUDA. */
static void take_last_records(const struct timespec *deadline)
{
    sd_activity_finish();
    sd_detail_finish();
    sd_devices_close(deadline);
    set_gap(false, 0, sd_now());
}

void sd_session_finish(void)
{
    SD_KEEP_ERRNO;
    if (atomic_exchange(&life, OVER) != LIVE)
        return;
    struct timespec deadline = {time(NULL) + EXIT_PATIENCE_S};
    if (pthread_mutex_timedlock(&control, &deadline) != 0)
        return;
    if (state.has_cupti)
        take_last_records(&deadline);
    else if (!state.has_cuda && getenv("NSYS_PROFILING_SESSION_ID"))
        give_up("Nsight Systems is attached, and has CUPTI to itself");
    pthread_mutex_unlock(&control);
    sd_queue_close();
}

/* A child of a process that has started CUDA cannot use it. Any other begins afresh. */
static void after_fork(void)
{
    sd_keep_unlock();
    pthread_mutex_init(&birth, NULL);
    pthread_mutex_init(&control, NULL);
    sd_queue_forget();
    life = state.has_cuda ? OVER : UNBORN;
}

static enum life begin(void)
{
    static bool has_handlers;
    const char *directory = getenv("STEPDIFF_DIR");
    if (!directory || !*directory || !sd_queue_open(directory))
        return OVER;
    if (!has_handlers && (pthread_atfork(sd_keep_lock, sd_keep_unlock, after_fork) != 0 ||
                          atexit(sd_session_finish) != 0))
        return OVER;
    has_handlers = true;
    sd_note_process();
    sd_detail_begin();
    sd_steps_begin();
    state.settled_phase = state.phase = sd_window_begin(directory);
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

bool sd_session_has_begun(void)
{
    return life == LIVE;
}

enum sd_window_phase sd_session_phase(void)
{
    return state.settled_phase;
}

void sd_session_set_phase(enum sd_window_phase phase, bool job_waits)
{
    if (state.settled_phase == phase)
        return;
    pthread_mutex_lock(&control);
    state.phase = phase;
    sd_nccl_plugin_listen(phase != SD_AFTER_WINDOW);
    settle(job_waits);
    state.settled_phase = phase;
    pthread_mutex_unlock(&control);
}

void sd_session_follow_graph_nodes(void)
{
    pthread_mutex_lock(&control);
    if (life == LIVE && state.has_cupti && state.phase != SD_AFTER_WINDOW && sd_graph_nodes_start())
        sd_activity_note_attached();
    pthread_mutex_unlock(&control);
}

bool sd_session_record_every_launch(bool every)
{
    pthread_mutex_lock(&control);
    bool is_tracing = life == LIVE && sd_activity_is_on();
    if (!every || !is_tracing)
        sd_graph_nodes_stop();
    if (is_tracing)
        sd_activity_record_every_launch(every);
    pthread_mutex_unlock(&control);
    return is_tracing;
}

void sd_session_yield(void)
{
    sd_detail_interrupt();
    pthread_mutex_lock(&control);
    sd_graph_nodes_stop();
    if (state.yields++ == 0)
        settle(false);
    pthread_mutex_unlock(&control);
}

void sd_session_resume(void)
{
    pthread_mutex_lock(&control);
    if (state.yields > 0 && --state.yields == 0)
        settle(false);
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
        sd_emit_fact(SD_NATIVE_SCOPES, "yes");
        sd_emit_number("cupti", sd_cupti.version);
        settle(false);
        /* Handlers run in reverse, and this one must come before CUPTI's own. */
        if (atexit(sd_session_finish) != 0 || !sd_start_thread(run_monitor, "stepdiff-flush"))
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
