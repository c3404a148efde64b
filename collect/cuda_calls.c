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
#include "collect/records.h"

#define DRIVER CUPTI_CB_DOMAIN_DRIVER_API
#define RUNTIME CUPTI_CB_DOMAIN_RUNTIME_API

enum {
    HIGHEST_CALL_ID = 2047
};

/* Each row lists the variants of one function. The ids never change, but old headers lack some. */
static const struct function {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId ids[7]; /* ends with 0 */
    int captures_opened;
} functions[] = {
    {DRIVER, {4}},                               /* cuDeviceGetCount, which is the tick */
    {DRIVER, {514, 515}},                        /* cuGraphLaunch */
    {RUNTIME, {311, 312}},                       /* cudaGraphLaunch */
    {DRIVER, {652, 653}},                        /* cuLaunchKernelEx, for NCCL's kernels */
    {DRIVER, {776, 777, 796, 797}},              /* cuMemcpyBatchAsync, for NCCL's copies */
    {RUNTIME, {482, 483, 509, 510}},             /* cudaMemcpyBatchAsync, likewise */
    {RUNTIME, {41, 225}},                        /* cudaMemcpyAsync, likewise */
    {DRIVER, {495, 496, 539, 540, 720, 721}, 1}, /* cuStreamBeginCapture */
    {RUNTIME, {315, 316, 452, 453}, 1},          /* cudaStreamBeginCapture */
    {DRIVER, {497, 498}, -1},                    /* cuStreamEndCapture */
    {RUNTIME, {319, 320}, -1},                   /* cudaStreamEndCapture */
};

static CUpti_SubscriberHandle subscriber;
static atomic_int open_captures;
static atomic_bool threads_have_system_ids;

void sd_cuda_call_was_made(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    for (const struct function *row = functions; row < functions + SD_COUNT(functions); row++)
        for (size_t i = 0; row->captures_opened && row->domain == domain && row->ids[i]; i++)
            if (row->ids[i] == id)
                open_captures += row->captures_opened;
}

bool sd_capture_is_open(void)
{
    return open_captures != 0;
}

static void CUPTIAPI take_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void *data)
{
    static _Thread_local uint32_t latest;
    const CUpti_CallbackData *call = data;
    (void)unused;
    /* A call's exit, and the driver's call within one of the runtime, repeat its correlation id. */
    if ((domain != DRIVER && domain != RUNTIME) || call->correlationId == latest)
        return;
    SD_KEEP_ERRNO;
    latest = call->correlationId;
    sd_cuda_call_was_made(domain, id);
    sd_emit_launch((struct sd_launch_event){sd_now(), call->correlationId, sd_cupti_thread()});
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
        for (size_t i = 0; row->ids[i]; i++)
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

void sd_cuda_calls_start(bool is_late)
{
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    sd_cupti.thread_id_type(&type);
    threads_have_system_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    open_captures = 0;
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
