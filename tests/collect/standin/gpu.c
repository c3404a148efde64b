/* The driver and NVML of a machine with four GPUs, on which work is done as soon as launched. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/collect/standin/standin.h"

enum {
    DEVICES = 4,
    MOST_NODES = 64,
    WORK_NS = 50,
    CONTEXT_BYTES = 500 << 20,
};

struct node {
    CUpti_ActivityKind kind;
    const char *name;
    uint64_t size;
    uint64_t copies; /* of a batch */
};

struct CUgraph_st {
    uint32_t id;
    size_t count;
    struct node nodes[MOST_NODES];
};

static atomic_bool is_started;
static atomic_uint streams, graphs;
static _Atomic int64_t allocated[DEVICES];
static _Thread_local struct {
    int device;
    uint32_t stream;
    bool is_capturing;
    struct CUgraph_st graph;
} own;

void gpu_init(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    is_started = true;
}

void gpu_set_device(int ordinal)
{
    own.device = ordinal;
}

int gpu_device(void)
{
    return own.device;
}

#define ADD(whole, record, correlation, graph, place)                                              \
    do {                                                                                           \
        (record).kind = node.kind;                                                                 \
        (record).start = node.size ? cupti_now() : 0;                                              \
        (record).end = node.size ? (record).start + WORK_NS : 0;                                   \
        (record).deviceId = (uint32_t)own.device;                                                  \
        (record).streamId = own.stream ? own.stream : (own.stream = ++streams);                    \
        (record).correlationId = (correlation);                                                    \
        (record).graphId = (graph);                                                                \
        (record).graphNodeId = (graph) ? (uint64_t)(graph) << 32 | (place) : 0;                    \
        cupti_add(&(whole), sizeof(whole));                                                        \
    } while (0)

static void run(struct node node, uint32_t correlation, uint32_t graph, size_t place)
{
    CUpti_ActivityKernel9 kernel = {
        .name = node.name, .gridX = (int)node.size, .gridY = 1, .gridZ = 1};
    union {
        CUpti_ActivityMemcpy5 start;
        uint64_t words[12]; /* the last is copyCount, which CUDA 12.8 has appended */
    } copy = {{.bytes = node.size, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    copy.words[11] = node.copies ? node.copies : 1;
    CUpti_ActivityMemset4 fill = {.bytes = node.size};
    if (node.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        ADD(kernel, kernel, correlation, graph, place);
    else if (node.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        ADD(copy, copy.start, correlation, graph, place);
    else
        ADD(fill, fill, correlation, graph, place);
}

static void launch(struct node node, bool is_runtime, uint32_t call)
{
    uint32_t correlation = cupti_call(is_runtime, call);
    if (own.is_capturing)
        own.graph.nodes[own.graph.count++] = node;
    else
        run(node, correlation, 0, 0);
}

void gpu_kernel(const char *name, int ctas)
{
    launch((struct node){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, name, (uint64_t)ctas}, true,
           CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
}

void gpu_untimed_kernel(void)
{
    gpu_kernel("untimed", 0);
}

void gpu_kernel_ex(const char *name, int ctas)
{
    launch((struct node){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, name, (uint64_t)ctas}, false,
           CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx);
}

void gpu_copy(uint64_t bytes)
{
    launch((struct node){CUPTI_ACTIVITY_KIND_MEMCPY, NULL, bytes}, true,
           CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020);
}

void gpu_copy_batch(uint64_t bytes_each, uint64_t count)
{
    launch((struct node){CUPTI_ACTIVITY_KIND_MEMCPY, NULL, bytes_each * count, count}, true,
           CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020);
}

void gpu_memset(uint64_t bytes)
{
    launch((struct node){CUPTI_ACTIVITY_KIND_MEMSET, NULL, bytes}, true,
           CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020);
}

void gpu_allocate(int64_t bytes)
{
    CUpti_ActivityMemory3 record = {
        CUPTI_ACTIVITY_KIND_MEMORY2,
        bytes < 0 ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                  : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
        CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        .bytes = (uint64_t)llabs(bytes),
        .timestamp = cupti_now(),
        .deviceId = (uint32_t)own.device,
    };
    allocated[own.device] += bytes;
    cupti_add(&record, sizeof record);
}

void gpu_begin_capture(void)
{
    own.graph = (struct CUgraph_st){atomic_fetch_add(&graphs, 2) + 1};
    own.is_capturing = true;
    cupti_call(true, CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000);
}

bool gpu_is_capturing(void)
{
    return own.is_capturing;
}

void gpu_end_capture(void)
{
    own.is_capturing = false;
    cupti_call(true, CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000);
}

/* The executable graph has an id of its own, after that of the captured one. */
void gpu_replay(void)
{
    uint32_t correlation = cupti_launch_graph();
    for (size_t i = 0; i < own.graph.count; i++)
        run(own.graph.nodes[i], correlation, own.graph.id + 1, i);
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *pId)
{
    cupti_attach();
    *pId = graph->id;
    return CUPTI_SUCCESS;
}

/* The rest is found by name alone, so it is declared here under the names of the libraries. */
#define EXPORT(name, ...)                                                                          \
    int standin_##name(__VA_ARGS__) __asm__(#name);                                                \
    int standin_##name(__VA_ARGS__)

EXPORT(cuDriverGetVersion, int *version)
{
    *version = 13000;
    return 0;
}

EXPORT(cuDeviceGetCount, int *count)
{
    *count = DEVICES;
    if (is_started)
        cupti_call(false, CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount);
    return is_started ? 0 : CUDA_ERROR_NOT_INITIALIZED;
}

EXPORT(cuDeviceGetName, char *name, int size)
{
    snprintf(name, (size_t)size, "Stand-in GPU");
    return 0;
}

EXPORT(cuDeviceGetUuid, CUuuid *uuid, int device)
{
    *uuid = (CUuuid){.bytes[15] = (char)device};
    return 0;
}

EXPORT(cuDeviceGetAttribute, int *value)
{
    *value = 132;
    return 0;
}

EXPORT(cuDeviceTotalMem_v2, size_t *bytes)
{
    *bytes = (size_t)80 << 30;
    return 0;
}

EXPORT(cuCtxGetDevice, int *device)
{
    *device = own.device;
    return 0;
}

EXPORT(cuStreamGetCaptureInfo_v2, void *stream, int *status, void *id, CUgraph *graph)
{
    (void)stream, (void)id;
    *status = own.is_capturing;
    *graph = &own.graph;
    return 0;
}

EXPORT(cuGraphGetNodes, CUgraph graph, void *nodes, size_t *count)
{
    (void)nodes;
    *count = graph->count;
    return 0;
}

EXPORT(nvmlInit_v2, void)
{
    return 0;
}

EXPORT(nvmlSystemGetDriverVersion, char *version, unsigned size)
{
    snprintf(version, size, "580.0");
    return 0;
}

EXPORT(nvmlDeviceGetHandleByUUID, const char *uuid, _Atomic int64_t **handle)
{
    const char *stem = "GPU-00000000-0000-0000-0000-00000000000";
    if (strncmp(uuid, stem, strlen(stem)) != 0)
        return 1;
    *handle = &allocated[uuid[strlen(stem)] - '0'];
    return 0;
}

EXPORT(nvmlDeviceGetMemoryInfo_v2, const _Atomic int64_t *handle, uint64_t memory[5])
{
    memory[4] = (uint64_t)(*handle + CONTEXT_BYTES);
    return (uint32_t)memory[0] != (2U << 24 | 40);
}

EXPORT(nvmlDeviceGetClockInfo, const void *handle, int which, unsigned *mhz)
{
    (void)handle;
    *mhz = which == 1 ? 1755 : 0;
    return 0;
}

/* It draws 400 W, and is at its power cap for a quarter of the time. It knows no other fields. */
EXPORT(nvmlDeviceGetFieldValues, const void *handle, int count, uint32_t fields[][10])
{
    (void)handle;
    for (int i = 0; i < count; i++) {
        uint64_t value = fields[i][0] == 83 ? cupti_now() / 2500 : cupti_now() / 4;
        fields[i][6] = 3;
        fields[i][7] = fields[i][0] == 83 || fields[i][0] == 74 ? 0 : 3;
        memcpy(&fields[i][8], &value, sizeof value);
    }
    return 0;
}

EXPORT(nvmlDeviceGetComputeRunningProcesses_v3, const _Atomic int64_t *handle, unsigned *count,
       uint64_t processes[3])
{
    *count = *handle > 0 && !getenv("STANDIN_OTHER_PIDS");
    if (getenv("STANDIN_PROCESSES"))
        *count = (unsigned)strtoul(getenv("STANDIN_PROCESSES"), NULL, 10);
    processes[0] = (uint64_t)getpid();
    processes[1] = (uint64_t)(*handle + CONTEXT_BYTES);
    return 0;
}
