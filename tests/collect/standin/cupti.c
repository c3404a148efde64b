/*
 * CUPTI's activity API, with one buffer and one pair of callbacks to a process. Where the real one
 * has been seen to break a job, or is documented to, this one aborts.
 */
#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/collect/standin/standin.h"

enum {
    RECORD_BYTES = 256,
    KINDS = 64,
    CALLS = 1024,
    NOT_SUPPORTED_TWICE = 39,
    PER_THREAD_BUFFERS = 9,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static _Atomic(CUpti_TimestampCallbackFunc) clock_callback;
static atomic_bool kinds[KINDS], calls[2][CALLS];
/* As in CUPTI 13.0, single calls that are switched on do not reach contexts that exist. */
static atomic_bool reaches_contexts[2], has_contexts;
static atomic_uint correlation;
static atomic_size_t dropped;
static uint8_t *buffer;
static size_t capacity, filled;

static _Atomic(CUpti_CallbackFunc) subscriber;
static atomic_bool callbacks[2][CALLS];
static atomic_bool is_attached, hooks_all_calls, is_busy, has_stale_graph, has_run_profiler;
static atomic_bool has_buffer_per_thread, profiler_runs;
static atomic_int open_captures, disturbances;

void cupti_attach(void)
{
    is_attached = true;
}

const char *cupti_state(void)
{
    if (kinds[CUPTI_ACTIVITY_KIND_MEMCPY] || kinds[CUPTI_ACTIVITY_KIND_MEMSET])
        return hooks_all_calls ? "tracing-all-calls" : "tracing";
    return is_attached ? "attached" : "detached";
}

void gpu_set_busy(bool busy)
{
    is_busy = busy;
}

uint64_t cupti_now(void)
{
    CUpti_TimestampCallbackFunc callback = clock_callback;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return callback ? callback() : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void hand_over(void)
{
    if (buffer)
        complete(NULL, 0, buffer, capacity, filled);
    buffer = NULL;
    filled = 0;
}

void cupti_add(const void *record, uint32_t size)
{
    if (!kinds[((const CUpti_Activity *)record)->kind] &&
        ((const CUpti_Activity *)record)->kind != CUPTI_ACTIVITY_KIND_DRIVER)
        return;
    pthread_mutex_lock(&lock);
    if (filled + RECORD_BYTES > capacity)
        hand_over();
    size_t most_records;
    if (!buffer)
        request(&buffer, &capacity, &most_records);
    if (buffer) {
        memset(buffer + filled, 0, RECORD_BYTES);
        memcpy(buffer + filled, record, size);
        filled += RECORD_BYTES;
    } else {
        dropped++;
    }
    pthread_mutex_unlock(&lock);
}

uint32_t cupti_call(bool is_runtime, uint32_t call)
{
    CUpti_ActivityAPI record = {CUPTI_ACTIVITY_KIND_DRIVER, call, cupti_now()};
    record.correlationId = ++correlation;
    has_contexts = has_contexts || call != CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount;
    record.threadId = (uint32_t)pthread_self();
    if (calls[is_runtime][call] && reaches_contexts[is_runtime])
        cupti_add(&record, sizeof record);
    CUpti_CallbackFunc callback = subscriber;
    for (int site = 0; callback && callbacks[is_runtime][call] && site < 2; site++)
        callback(NULL, is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, call,
                 &(CUpti_CallbackData){site, .correlationId = record.correlationId});
    if (is_runtime && call == CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000)
        open_captures++;
    if (is_runtime && call == CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000)
        open_captures--;
    return record.correlationId;
}

/* An untraced replay goes on writing its end times into the records of the last traced one. */
static void overwrite_ends(uint32_t launch)
{
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at < filled; at += RECORD_BYTES) {
        CUpti_ActivityKernel9 *kernel = (CUpti_ActivityKernel9 *)(buffer + at);
        if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
            kernel->correlationId == launch)
            kernel->end = cupti_now();
    }
    pthread_mutex_unlock(&lock);
}

uint32_t cupti_launch_graph(void)
{
    static _Thread_local uint32_t last_traced;
    has_stale_graph = is_attached && !kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    uint32_t id = cupti_call(true, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000);
    if (has_stale_graph)
        overwrite_ends(last_traced);
    else
        last_traced = id;
    return has_run_profiler && getenv("STANDIN_WRONG_GRAPH_IDS") ? 1 : id;
}

void gpu_incomplete_record(void)
{
    pthread_mutex_lock(&lock);
    if (buffer && filled + RECORD_BYTES <= capacity) {
        memset(buffer + filled, 0, RECORD_BYTES);
        filled += RECORD_BYTES;
    }
    pthread_mutex_unlock(&lock);
}

void gpu_drop(int records)
{
    dropped += (size_t)records;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    const char *chosen = getenv("STANDIN_CUPTI");
    *version = chosen ? (uint32_t)strtoul(chosen, NULL, 10) : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    cupti_attach();
    pthread_mutex_lock(&lock);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return getenv("STANDIN_BUSY") ? (CUptiResult)NOT_SUPPORTED_TWICE : CUPTI_SUCCESS;
}

static void switch_kind(CUpti_ActivityKind kind, bool on)
{
    bool is_runtime = kind == CUPTI_ACTIVITY_KIND_RUNTIME;
    kinds[kind] = on;
    if (!is_runtime && kind != CUPTI_ACTIVITY_KIND_DRIVER)
        return;
    reaches_contexts[is_runtime] = on;
    hooks_all_calls = hooks_all_calls || on;
    for (size_t call = 0; call < CALLS; call++)
        calls[is_runtime][call] = on;
}

static CUptiResult switch_call(bool is_runtime, CUpti_CallbackId call, bool on)
{
    calls[is_runtime][call] = on;
    if (!has_contexts)
        reaches_contexts[is_runtime] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    (void)domain;
    *name = "";
    return cbid < CALLS ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    const char *refused = getenv("STANDIN_REFUSED_KIND");
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        abort();
    if (refused && kind == strtoul(refused, NULL, 10))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    switch_kind(kind, true);
    return CUPTI_SUCCESS;
}

/* Older versions can deadlock here, which the stand-in makes plain. */
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    uint32_t version;
    cuptiGetVersion(&version);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && version < 130001)
        abort();
    switch_kind(kind, false);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable)
{
    return switch_call(false, cbid, enable);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable)
{
    return switch_call(true, cbid, enable);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    disturbances += profiler_runs;
    pthread_mutex_lock(&lock);
    if (!is_busy || flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        hand_over();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    uint32_t version;
    cuptiGetVersion(&version);
    if (version < 24 || has_stale_graph || open_captures || subscriber)
        abort();
    for (int kind = 0; kind < KINDS; kind++)
        switch_kind(kind, false);
    is_attached = hooks_all_calls = false;
    correlation = 0;
    return CUPTI_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): `subscriber` is taken.
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    (void)data;
    if (subscriber || getenv("STANDIN_SUBSCRIBED"))
        return (CUptiResult)NOT_SUPPORTED_TWICE;
    cupti_attach();
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): `subscriber` is taken.
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    (void)handle;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): `subscriber` is taken.
CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)handle;
    callbacks[domain == CUPTI_CB_DOMAIN_RUNTIME_API][cbid] = enable;
    return CUPTI_SUCCESS;
}

// NOLINTBEGIN(readability-non-const-parameter): CUPTI's signatures.
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    if ((int)attr == PER_THREAD_BUFFERS && *valueSize == 1)
        has_buffer_per_thread = *(uint8_t *)value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    (void)valueSize;
    *(uint8_t *)value = (int)attr == PER_THREAD_BUFFERS
                            ? has_buffer_per_thread
                            : has_run_profiler && getenv("STANDIN_HARDWARE_TRACING");
    return CUPTI_SUCCESS;
}
// NOLINTEND(readability-non-const-parameter)

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): `buffer` is taken.
CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t len, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_BYTES : records;
    *record = (CUpti_Activity *)next;
    if (next >= records + len)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    return (*record)->kind == CUPTI_ACTIVITY_KIND_INVALID ? CUPTI_ERROR_INVALID_KIND
                                                          : CUPTI_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): `dropped` is taken.
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = cupti_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    clock_callback = funcTimestamp;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type)
{
    *type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str =
        (int)result == NOT_SUPPORTED_TWICE ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" : "";
    return CUPTI_SUCCESS;
}

/* The other profiler counts kernels in its own buffer, and loses what lands in anybody else's. */
static _Alignas(8) uint8_t own_buffer[RECORD_BYTES * 64];
static int own_kernels;

static void lend_own(uint8_t **lent, size_t *size, size_t *most_records)
{
    *lent = own_buffer;
    *size = sizeof own_buffer;
    *most_records = 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): CUPTI's signature.
static void take_own(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t len)
{
    (void)context, (void)stream, (void)size;
    for (size_t at = 0; records == own_buffer && at < len; at += RECORD_BYTES)
        own_kernels +=
            ((CUpti_Activity *)(records + at))->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

static uint64_t read_ticks(void)
{
    return 12345;
}

int profiler_disturbances(void)
{
    return disturbances;
}

void profiler_start(void)
{
    profiler_runs = true;
    cuptiActivityRegisterCallbacks(lend_own, take_own);
    cuptiActivityRegisterTimestampCallback(read_ticks);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

int profiler_stop(void)
{
    profiler_runs = false;
    has_run_profiler = true;
    kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = false;
    cuptiActivityFlushAll(1);
    /* As XLA's does, by shutting CUPTI down. */
    if (getenv("STANDIN_FINALIZE")) {
        correlation = 0;
        dropped++;
    }
    return own_kernels;
}
