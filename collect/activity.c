#include "collect/activity.h"

#include "collect/buffers.h"
#include "collect/cuda_calls.h"
#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/records.h"

enum {
    GPU_PATIENCE_MS = 2000,
    /* How long no thread may launch anything before CUPTI is detached. */
    QUIET_MS = 5,
    /* Attributes that older headers lack. */
    PER_THREAD_BUFFERS = 9,
    HARDWARE_TRACING = 13,
};

/*
 * CUPTI_ACTIVITY_KIND_MEMCPY2 must stay out of this list. With it beside MEMCPY, CUPTI 13.0 and
 * 13.1 can corrupt the first launch of a graph after a flush, and the GPU faults (Xid 13). Copies
 * between GPUs are still reported: PyTorch's profiler also enables only MEMCPY, and lists them.
 */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                           CUPTI_ACTIVITY_KIND_MEMORY2};

static atomic_bool is_on;
/* The job may have launched a graph while CUPTI was attached but not tracing kernels. */
static atomic_bool was_attached_idle;

static struct {
    bool is_late;
    bool kernels_are_enabled;
    bool has_buffer_per_thread;
    bool is_handed_over;  /* CUPTI is detached or serves another profiler: do not call it */
    int64_t awaited_tick; /* a tick that was made at or after this time has not come back yet */
    int64_t displaced_since;
    int64_t stopping_since; /* tracing goes on until the records from before then are back */
} state;

static uint64_t CUPTIAPI read_clock(void)
{
    return (uint64_t)sd_now();
}

/* PyTorch's profiler leaves a clock of raw CPU ticks behind. Ours replaces only a wrong clock. */
static void check_clock(void)
{
    uint64_t theirs = 0;
    int64_t before = sd_now();
    sd_cupti.timestamp(&theirs);
    if ((int64_t)theirs < before - SD_MS || (int64_t)theirs > sd_now() + SD_MS)
        sd_cupti.register_clock(read_clock);
}

static bool attribute_is_set(int attribute, uint32_t first_version)
{
    uint8_t value = 0;
    size_t size = sizeof value;
    return sd_cupti.version >= first_version && sd_cupti.get_attribute &&
           sd_cupti.get_attribute(attribute, &size, &value) == CUPTI_SUCCESS && value;
}

/* With a buffer for each thread, a long kernel cannot hold back the ticks of another thread. */
static void ask_for_buffer_per_thread(void)
{
    uint8_t value = 1;
    size_t size = sizeof value;
    if (sd_cupti.version >= SD_CUPTI_12_3 && sd_cupti.set_attribute && !state.kernels_are_enabled)
        sd_cupti.set_attribute((CUpti_ActivityAttribute)PER_THREAD_BUFFERS, &size, &value);
    state.has_buffer_per_thread = attribute_is_set(PER_THREAD_BUFFERS, SD_CUPTI_12_3);
}

static bool is_wanted(CUpti_ActivityKind kind, struct sd_extras extras)
{
    return (kind != CUPTI_ACTIVITY_KIND_MEMSET || extras.memsets) &&
           (kind != CUPTI_ACTIVITY_KIND_MEMORY2 || extras.allocations);
}

static CUptiResult enable_kinds(struct sd_extras extras)
{
    CUptiResult result = CUPTI_SUCCESS;
    /* Kernels come last, since an old CUPTI cannot switch them off again after a failure. */
    for (size_t i = SD_COUNT(kinds); i-- > 0 && result == CUPTI_SUCCESS;)
        if (is_wanted(kinds[i], extras))
            result = sd_cupti.enable(kinds[i]);
    state.kernels_are_enabled |= result == CUPTI_SUCCESS;
    return result;
}

static void disable_all_but_kernels(void)
{
    for (size_t i = 0; i < SD_COUNT(kinds); i++)
        if (kinds[i] != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            sd_cupti.disable(kinds[i]);
}

const char *sd_activity_start(bool is_late, struct sd_extras extras)
{
    if (state.stopping_since)
        sd_cuda_calls_stop();
    state.stopping_since = 0;
    if (state.is_handed_over)
        sd_buffers_forget_lent();
    ask_for_buffer_per_thread();
    CUptiResult result = sd_buffers_register();
    if (result == CUPTI_SUCCESS) {
        check_clock();
        result = enable_kinds(extras);
        if (result != CUPTI_SUCCESS)
            disable_all_but_kernels();
    }
    if (result != CUPTI_SUCCESS) {
        const char *name = "an unknown error";
        sd_cupti.describe(result, &name);
        return name;
    }
    if (attribute_is_set(HARDWARE_TRACING, SD_CUPTI_13_2))
        sd_emit_fact(SD_NATIVE_HARDWARE_TRACING, "yes");
    sd_cuda_calls_start(is_late);
    state.is_late = is_late;
    state.is_handed_over = false;
    if (state.displaced_since)
        sd_emit_gap(SD__PB__GAP__CAUSE__DISPLACED, state.displaced_since, sd_now(), 0);
    state.awaited_tick = state.displaced_since = 0;
    is_on = true;
    return NULL;
}

void sd_activity_record_every_launch(bool every)
{
    sd_cuda_calls_record_every_launch(every);
}

static void stop_at_once(void)
{
    is_on = false;
    state.stopping_since = 0;
    was_attached_idle = true;
    sd_cuda_calls_stop();
    disable_all_but_kernels();
    /* In older versions, switching kernels off can deadlock. */
    if (sd_cupti.version >= SD_CUPTI_13_0_1) {
        sd_cupti.disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        state.kernels_are_enabled = false;
    }
}

static bool has_records_to_fetch(void)
{
    return !state.is_handed_over && (is_on || state.stopping_since || sd_buffers_lent_since());
}

static void flush(uint32_t flags)
{
    sd_cupti.flush(flags);
    sd_buffers_count_drops();
}

static bool holds_buffer_from_before(int64_t time)
{
    int64_t lent_since = sd_buffers_lent_since();
    return lent_since && lent_since < time;
}

static void flush_and_finish_stopping(void)
{
    flush(0);
    if (state.stopping_since && !holds_buffer_from_before(state.stopping_since))
        stop_at_once();
}

/*
 * An untraced replay of a graph overwrites the end times of the last traced one, if CUPTI has not
 * yet read them (seen with CUPTI 13.0). So tracing goes on until the wanted records are back.
 */
void sd_activity_stop(void)
{
    is_on = false;
    state.stopping_since = sd_now();
    flush_and_finish_stopping();
}

/* A buffer comes back when all its work has finished, and any new work borrows another. */
static bool wait_for_gpu(int64_t quiet_ns)
{
    for (int64_t deadline = sd_steady_now() + GPU_PATIENCE_MS * SD_MS;
         sd_steady_now() < deadline;) {
        flush(0);
        bool was_idle = !sd_buffers_lent_since();
        sd_sleep(was_idle ? quiet_ns : SD_MS);
        if (was_idle && !sd_buffers_lent_since())
            return true;
    }
    return false;
}

/* The gap is written while it is open, in case the process is killed or never resumes. */
static void note_displacement(int64_t since)
{
    state.displaced_since = SD_MAX(since, 1);
    sd_emit_gap(SD__PB__GAP__CAUSE__DISPLACED, state.displaced_since, 0, 0);
    if (!sd_cuda_calls_use_buffers())
        sd_cuda_calls_stop();
    state.stopping_since = 0;
    state.is_handed_over = true;
    was_attached_idle = true;
    is_on = false;
}

static bool tick_is_missing(void)
{
    return sd_buffers_latest_call() < state.awaited_tick;
}

/* Whatever does not come back from a forced flush has gone to another profiler. */
static void flush_everything(void)
{
    int64_t began = sd_now();
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (tick_is_missing())
        note_displacement(sd_buffers_latest_call());
    else if (holds_buffer_from_before(began))
        note_displacement(sd_buffers_lent_since());
}

/*
 * A flush crashes if it meets the cuptiFinalize of a profiler that has taken over unannounced. So
 * flushing ends as soon as a tick fails to return, unless a busy GPU may be holding the tick back.
 */
void sd_activity_poll(void)
{
    if (!has_records_to_fetch())
        return;
    if (tick_is_missing() && (state.has_buffer_per_thread || !sd_buffers_lent_since())) {
        note_displacement(sd_buffers_latest_call());
        return;
    }
    int64_t now = sd_now();
    if (is_on && sd_cuda_calls_use_buffers() && !tick_is_missing() && sd_device_count())
        state.awaited_tick = now - SD_MS;
    flush_and_finish_stopping();
}

void sd_activity_hand_over(void)
{
    if (is_on || state.stopping_since)
        stop_at_once();
    if (has_records_to_fetch()) {
        wait_for_gpu(0);
        flush_everything();
    }
    /* XLA's profiler detaches CUPTI when it ends. Any other leaves it attached. */
    if (!sd_xla_is_loaded())
        was_attached_idle = true;
    state.is_handed_over = true;
    sd_records_expect_restart();
}

void sd_activity_finish(void)
{
    if (has_records_to_fetch())
        flush_everything();
}

static const char *obstacle_to_detaching(void)
{
    /* Before 12.6, detaching or attaching again crashes jobs that use graphs. */
    if (sd_cupti.version < SD_CUPTI_12_6 || !sd_cupti.finalize)
        return "that is not safe before CUPTI 12.6";
    /* Such a graph faults on its first launch after cuptiFinalize (seen with CUPTI 13.0). */
    if (was_attached_idle)
        return "it had been attached without tracing, so detaching could break the job's graphs";
    if (sd_cupti_has_other_subscriber())
        return "another profiler also uses it";
    if (!wait_for_gpu(QUIET_MS * SD_MS))
        return "the GPU did not fall idle within 2 s of the window's end";
    /*
     * Detaching synchronizes the GPU, which would end a capture with an error. A capture that began
     * before the window goes unseen, but then no work has run in the window.
     */
    if (sd_capture_is_open() || (state.is_late && !sd_records_had_work()))
        return "the job may have been capturing a graph when the window ended";
    return NULL;
}

const char *sd_activity_detach(void)
{
    const char *obstacle = obstacle_to_detaching();
    if (obstacle) {
        sd_activity_stop();
        return obstacle;
    }
    is_on = false;
    sd_cuda_calls_stop();
    disable_all_but_kernels();
    flush_everything();
    sd_cupti.finalize();
    state.kernels_are_enabled = false;
    state.is_handed_over = true;
    sd_records_expect_restart();
    return NULL;
}

bool sd_activity_is_on(void)
{
    return is_on;
}

void sd_activity_tick(void)
{
    if (is_on)
        sd_device_count();
}

void sd_activity_note_attached(void)
{
    if (!is_on)
        was_attached_idle = true;
}

uint32_t sd_activity_graph_id(CUgraph graph)
{
    uint32_t id = 0;
    sd_activity_note_attached();
    return sd_cupti.graph_id && sd_cupti.graph_id(graph, &id) == CUPTI_SUCCESS ? id : 0;
}
