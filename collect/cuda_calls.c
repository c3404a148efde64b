/*
 * CUPTI can record single calls cheaply, but up to at least 13.2 that choice reaches only contexts
 * that are created later. A late start therefore subscribes to callbacks for those calls. Where it
 * cannot, it enables all calls and filters them, which costs the job 0.4 us on each call of CUDA.
 */
#include "collect/cuda_calls.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/records.h"

#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API
#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API

enum {
    HIGHEST_CALL_ID = 2047
};

enum role {
    MARKS_TIME,
    OPENS_CAPTURE,
    CLOSES_CAPTURE,
    SYNCHRONIZES,
    ALLOCATES,
    LAUNCHES, /* recorded only with every launch */
};

/* Each row lists the variants of one function. The ids never change, but old headers lack some. */
static const struct function {
    const char *name;
    enum role role;
    CUpti_CallbackDomain domain;
    CUpti_CallbackId ids[9]; /* ends with 0 */
} functions[] = {
    {"cuDeviceGetCount", MARKS_TIME, DRIVER, {4}}, /* the tick */
    {"cuGraphLaunch", MARKS_TIME, DRIVER, {514, 515}},
    {"cudaGraphLaunch", MARKS_TIME, RUNTIME, {311, 312}},
    /* NCCL launches its kernels and copies with these. */
    {"cuLaunchKernelEx", MARKS_TIME, DRIVER, {652, 653}},
    {"cuMemcpyBatchAsync", MARKS_TIME, DRIVER, {776, 777, 796, 797}},
    {"cudaMemcpyBatchAsync", MARKS_TIME, RUNTIME, {482, 483, 509, 510}},
    {"cudaMemcpyAsync", MARKS_TIME, RUNTIME, {41, 225}},

    {"cuStreamBeginCapture", OPENS_CAPTURE, DRIVER, {495, 496, 539, 540, 720, 721}},
    {"cudaStreamBeginCapture", OPENS_CAPTURE, RUNTIME, {315, 316, 452, 453}},
    {"cuStreamEndCapture", CLOSES_CAPTURE, DRIVER, {497, 498}},
    {"cudaStreamEndCapture", CLOSES_CAPTURE, RUNTIME, {319, 320}},

    {"cuCtxSynchronize", SYNCHRONIZES, DRIVER, {17, 800}},
    {"cuEventSynchronize", SYNCHRONIZES, DRIVER, {121}},
    {"cuStreamSynchronize", SYNCHRONIZES, DRIVER, {126, 440}},
    {"cudaDeviceSynchronize", SYNCHRONIZES, RUNTIME, {165}},
    {"cudaEventSynchronize", SYNCHRONIZES, RUNTIME, {137}},
    {"cudaStreamSynchronize", SYNCHRONIZES, RUNTIME, {131, 239}},
    {"cudaMemcpy", SYNCHRONIZES, RUNTIME, {31, 215}},

    {"cuMemAlloc", ALLOCATES, DRIVER, {243}},
    {"cuMemFree", ALLOCATES, DRIVER, {245}},
    {"cuMemHostAlloc", ALLOCATES, DRIVER, {39}},
    {"cuMemCreate", ALLOCATES, DRIVER, {549}},
    {"cuMemMap", ALLOCATES, DRIVER, {551}},
    {"cuMemUnmap", ALLOCATES, DRIVER, {552}},
    {"cuMemSetAccess", ALLOCATES, DRIVER, {553}},
    {"cudaMalloc", ALLOCATES, RUNTIME, {20}},
    {"cudaFree", ALLOCATES, RUNTIME, {22}},
    {"cudaHostAlloc", ALLOCATES, RUNTIME, {25, 27}},
    {"cudaFreeHost", ALLOCATES, RUNTIME, {26}},

    {"cuLaunchKernel", LAUNCHES, DRIVER, {307, 442, 477, 478}},
    {"cuMemcpyAsync", LAUNCHES, DRIVER, {277, 279, 281, 306, 418, 421, 422, 423}},
    {"cuMemsetAsync", LAUNCHES, DRIVER, {216, 220, 428, 430}},
    {"cudaLaunchKernel", LAUNCHES, RUNTIME, {211, 214, 269, 270, 430, 431, 505, 506}},
    {"cudaMemcpy2DAsync", LAUNCHES, RUNTIME, {44, 228}},
    {"cudaMemset", LAUNCHES, RUNTIME, {49, 51, 233, 235}},
};

static CUpti_SubscriberHandle subscriber;
static bool records_every_launch;
static atomic_int open_captures;
static atomic_bool threads_have_system_ids;

/* The row of each call, by whether it is the runtime's and by its id. */
static const struct function *rows[2][HIGHEST_CALL_ID + 1];

__attribute__((constructor)) static void index_functions(void)
{
    for (const struct function *row = functions; row < functions + SD_COUNT(functions); row++)
        for (size_t i = 0; row->ids[i]; i++)
            rows[row->domain == RUNTIME][row->ids[i]] = row;
}

struct sd_scope_event sd_cuda_call_was_made(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    const struct function *row = id <= HIGHEST_CALL_ID ? rows[domain == RUNTIME][id] : NULL;
    enum role role = row ? row->role : MARKS_TIME;
    if (role == OPENS_CAPTURE || role == CLOSES_CAPTURE)
        open_captures += role == OPENS_CAPTURE ? 1 : -1;
    if (role != SYNCHRONIZES && role != ALLOCATES)
        return (struct sd_scope_event){0};
    return (struct sd_scope_event){row->name, .kind = role == ALLOCATES
                                                          ? SD__PB__SCOPE__KIND__ALLOCATOR
                                                          : SD__PB__SCOPE__KIND__SYNC};
}

bool sd_capture_is_open(void)
{
    return open_captures != 0;
}

static void CUPTIAPI take_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void *data)
{
    static _Thread_local uint32_t latest;
    static _Thread_local struct sd_scope_event blocking;
    const CUpti_CallbackData *call = data;
    (void)unused;
    if (domain != DRIVER && domain != RUNTIME)
        return;
    SD_KEEP_ERRNO;
    /* A call's exit, and the driver's call within one of the runtime, repeat its correlation id. */
    if (call->correlationId != latest) {
        latest = call->correlationId;
        blocking = sd_cuda_call_was_made(domain, id);
        blocking.time = sd_now();
        blocking.thread = sd_cupti_thread();
        sd_emit_launch((struct sd_launch_event){blocking.time, latest, blocking.thread});
    } else if (blocking.name && call->callbackSite == CUPTI_API_EXIT) {
        blocking.duration = sd_now() - blocking.time;
        sd_emit((struct sd_event){SD_EVENT_SCOPE, .scope = blocking});
        blocking.name = NULL;
    }
}

static bool subscribe(CUpti_SubscriberHandle *handle)
{
    if (sd_cupti.subscribe && sd_cupti.subscribe(handle, take_call, NULL) == CUPTI_SUCCESS)
        return true;
    *handle = NULL;
    return false;
}

bool sd_cupti_has_other_subscriber(void)
{
    CUpti_SubscriberHandle trial;
    if (subscriber)
        return false;
    if (!subscribe(&trial))
        return true;
    sd_cupti.unsubscribe(trial);
    return false;
}

static int find_xla(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "xla") || strstr(object->dlpi_name, "tensorflow");
}

bool sd_xla_is_loaded(void)
{
    return dl_iterate_phdr(find_xla, NULL) != 0;
}

static void switch_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool on)
{
    if (subscriber)
        sd_cupti.enable_callback(on, subscriber, domain, id);
    else if (domain == DRIVER && sd_cupti.enable_driver_call)
        sd_cupti.enable_driver_call(id, on);
    else if (domain == RUNTIME && sd_cupti.enable_runtime_call)
        sd_cupti.enable_runtime_call(id, on);
}

static void switch_listed_calls(bool on)
{
    for (const struct function *row = functions; row < functions + SD_COUNT(functions); row++)
        for (size_t i = 0; row->ids[i] && (row->role != LAUNCHES || records_every_launch); i++)
            switch_call(row->domain, row->ids[i], on);
}

static void enable_and_filter(CUpti_ActivityKind kind, CUpti_CallbackDomain domain)
{
    const char *name;
    sd_cupti.enable(kind);
    for (CUpti_CallbackId id = 1; id <= HIGHEST_CALL_ID; id++)
        if (sd_cupti.call_name(domain, id, &name) == CUPTI_SUCCESS)
            switch_call(domain, id, false);
}

static void start(bool is_late, bool every_launch)
{
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    sd_cupti.thread_id_type(&type);
    threads_have_system_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    records_every_launch = every_launch;
    /* XLA's profiler can start unannounced, and crashes if the subscription is taken. */
    if (is_late && !sd_xla_is_loaded())
        subscribe(&subscriber);
    if (!subscriber && (is_late || !sd_cupti.enable_driver_call)) {
        enable_and_filter(CUPTI_ACTIVITY_KIND_DRIVER, DRIVER);
        enable_and_filter(CUPTI_ACTIVITY_KIND_RUNTIME, RUNTIME);
    }
    switch_listed_calls(true);
}

void sd_cuda_calls_stop(void)
{
    switch_listed_calls(false);
    if (subscriber) {
        sd_cupti.unsubscribe(subscriber);
    } else {
        sd_cupti.disable(CUPTI_ACTIVITY_KIND_DRIVER);
        sd_cupti.disable(CUPTI_ACTIVITY_KIND_RUNTIME);
    }
    subscriber = NULL;
}

void sd_cuda_calls_start(bool is_late)
{
    open_captures = 0;
    start(is_late, false);
}

void sd_cuda_calls_record_every_launch(bool every)
{
    sd_cuda_calls_stop();
    start(true, every);
}

bool sd_cuda_calls_use_buffers(void)
{
    return !subscriber;
}

uint32_t sd_cupti_thread(void)
{
    static _Thread_local uint32_t system_id;
    if (!threads_have_system_ids)
        return (uint32_t)pthread_self();
    if (!system_id)
        system_id = (uint32_t)syscall(SYS_gettid);
    return system_id;
}
