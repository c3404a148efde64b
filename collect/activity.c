#include "collect/activity.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/cupti_library.h"
#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/records.h"
#include "collect/sink.h"

enum {
    BUFFER_BYTES = 1 << 20,
    MOST_BUFFERS = 1024,
    MOST_CALLS = 2048,
    DRAIN_PATIENCE_MS = 2000,
    /* CUDA 13.0 Update 1. Before it, switching kernels off can deadlock. */
    FIRST_TO_STOP_KERNELS = 130001,
};

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2};

/*
 * Recording every call would double the cost. These are the tick, graph launches, and the calls
 * with which NCCL launches. The numbers never change, but older headers lack the newer names.
 */
static const CUpti_CallbackId driver_calls[] = {
    4,                  /* cuDeviceGetCount */
    514, 515,           /* cuGraphLaunch */
    652, 653,           /* cuLaunchKernelEx */
    776, 777, 796, 797, /* cuMemcpyBatchAsync */
};
static const CUpti_CallbackId runtime_calls[] = {
    41,  225,           /* cudaMemcpyAsync */
    311, 312,           /* cudaGraphLaunch */
    482, 483, 509, 510, /* cudaMemcpyBatchAsync */
};

static atomic_bool is_on, threads_by_system_id;
static atomic_int buffers_out;
static _Atomic int64_t heard, checked_drops;

/*
 * Buffers are used again, which spares the job's threads their page faults. One that is not in
 * the table was left behind by another profiler, and is not ours to read.
 */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer {
    uint8_t *bytes;
    atomic_bool is_lent;
} pool[MOST_BUFFERS];

/* The buffer with these bytes; or, of NULL, a free one, which is then lent. */
static struct buffer *find_buffer(const uint8_t *bytes)
{
    pthread_mutex_lock(&pool_lock);
    struct buffer *at = pool;
    while (at < pool + MOST_BUFFERS && (bytes ? at->bytes != bytes : at->is_lent))
        at++;
    if (at == pool + MOST_BUFFERS)
        at = NULL;
    if (at && !at->bytes)
        at->bytes = malloc(BUFFER_BYTES);
    if (at && at->bytes)
        at->is_lent = true;
    pthread_mutex_unlock(&pool_lock);
    return at && at->bytes ? at : NULL;
}

/* Without a buffer, CUPTI drops records and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    SD_KEEP_ERRNO;
    const struct buffer *buffer = find_buffer(NULL);
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    buffers_out += buffer != NULL;
}

static void count_drops(void)
{
    size_t dropped = 0;
    int64_t now = sd_now(), since = atomic_exchange(&checked_drops, now);
    if (sd_cupti.dropped(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
        sd_emit_gap(SD__PB__GAP__CAUSE__DROPPED, since, now, dropped);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                                 size_t filled)
{
    SD_KEEP_ERRNO;
    (void)context, (void)stream, (void)size;
    struct buffer *buffer = bytes ? find_buffer(bytes) : NULL;
    if (!buffer)
        return;
    int64_t latest = sd_emit_records(bytes, filled), known = heard;
    while (latest > known && !atomic_compare_exchange_weak(&heard, &known, latest))
        continue;
    buffer->is_lent = false;
    buffers_out--;
    count_drops();
}

static uint64_t CUPTIAPI read_clock(void)
{
    return (uint64_t)sd_now();
}

/* PyTorch's profiler leaves a clock of raw CPU ticks behind. A callback has faults of its own. */
static void check_clock(void)
{
    uint64_t theirs = 0;
    int64_t before = sd_now();
    sd_cupti.timestamp(&theirs);
    if ((int64_t)theirs < before - SD_MS || (int64_t)theirs > sd_now() + SD_MS)
        sd_cupti.register_clock(read_clock);
}

struct api {
    CUpti_ActivityKind kind;
    CUpti_CallbackDomain domain;
    CUptiResult (*const *enable_call)(CUpti_CallbackId, uint8_t);
    const CUpti_CallbackId *calls;
    size_t count;
};

static const struct api apis[] = {
    {CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API, &sd_cupti.enable_driver_call,
     driver_calls, SD_COUNT(driver_calls)},
    {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API, &sd_cupti.enable_runtime_call,
     runtime_calls, SD_COUNT(runtime_calls)},
};

static bool is_call(const struct api *api, CUpti_CallbackId call)
{
    const char *name;
    return sd_cupti.call_name(api->domain, call, &name) == CUPTI_SUCCESS;
}

/*
 * Switching single calls on does not reach contexts that exist already (CUPTI 13.0), so a late
 * start switches the whole kind on, and then every other call off.
 */
static void record_calls(const struct api *api, bool is_late)
{
    if (is_late || !*api->enable_call)
        sd_cupti.enable(api->kind);
    if (!*api->enable_call)
        return;
    for (CUpti_CallbackId call = 1; is_late && call < MOST_CALLS; call++)
        if (is_call(api, call))
            (*api->enable_call)(call, false);
    for (size_t i = 0; i < api->count; i++)
        (*api->enable_call)(api->calls[i], true);
}

static void ignore_calls(const struct api *api)
{
    for (size_t i = 0; *api->enable_call && i < api->count; i++)
        (*api->enable_call)(api->calls[i], false);
    sd_cupti.disable(api->kind);
}

static bool is_wanted(CUpti_ActivityKind kind, struct sd_extras extras)
{
    return (kind != CUPTI_ACTIVITY_KIND_MEMSET || extras.memsets) &&
           (kind != CUPTI_ACTIVITY_KIND_MEMORY2 || extras.allocations);
}

const char *sd_activity_start(bool is_late, struct sd_extras extras)
{
    CUptiResult result = sd_cupti.register_callbacks(lend_buffer, take_buffer);
    if (result == CUPTI_SUCCESS)
        check_clock();
    for (size_t i = 0; i < SD_COUNT(kinds) && result == CUPTI_SUCCESS; i++)
        if (is_wanted(kinds[i], extras))
            result = sd_cupti.enable(kinds[i]);
    if (result != CUPTI_SUCCESS) {
        const char *name = "an unknown error";
        sd_cupti.describe(result, &name);
        return name;
    }
    for (size_t i = 0; i < SD_COUNT(apis); i++)
        record_calls(&apis[i], is_late);
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    sd_cupti.thread_id_type(&type);
    threads_by_system_id = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    /* What was dropped before now was not ours to record. */
    size_t dropped;
    sd_cupti.dropped(NULL, 0, &dropped);
    checked_drops = sd_now();
    is_on = true;
    return NULL;
}

void sd_activity_stop(void)
{
    is_on = false;
    for (size_t i = 0; i < SD_COUNT(apis); i++)
        ignore_calls(&apis[i]);
    for (size_t i = 0; i < SD_COUNT(kinds); i++)
        if (kinds[i] != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
            sd_cupti.version >= FIRST_TO_STOP_KERNELS)
            sd_cupti.disable(kinds[i]);
}

void sd_activity_flush(bool all)
{
    sd_cupti.flush(all ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    count_drops();
}

void sd_activity_drain(void)
{
    sd_activity_flush(false);
    for (int waited = 0; buffers_out > 0 && waited < DRAIN_PATIENCE_MS; waited += 2) {
        sd_sleep(2 * SD_MS);
        sd_activity_flush(false);
    }
    sd_activity_flush(true);
    sd_records_expect_restart();
}

bool sd_activity_is_on(void)
{
    return is_on;
}

bool sd_activity_holds_buffers(void)
{
    return buffers_out > 0;
}

void sd_activity_tick(void)
{
    if (is_on)
        sd_device_count();
}

int64_t sd_activity_heard(void)
{
    return heard;
}

uint32_t sd_activity_thread(void)
{
    static _Thread_local uint32_t system_id;
    if (!threads_by_system_id)
        return (uint32_t)pthread_self();
    if (!system_id)
        system_id = (uint32_t)syscall(SYS_gettid);
    return system_id;
}
