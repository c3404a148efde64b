/*
 * NCCL as a profiler sees it. Events are laid out by byte offset, apart from the collector's own
 * declarations, and ranges go through the real NVTX headers.
 */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/collect/standin/standin.h"

struct plugin {
    const char *name;
    void *init;
    int (*start)(void *, void **, void *);
    int (*stop)(void *);
    void *record_state;
    int (*finalize)(void *);
};

struct comm {
    uint64_t id;
    void *library, *context;
    const struct plugin *plugin;
    struct tuning *tuning;
    int ranks;
};

struct task {
    struct comm *comm;
    const char *function;
    uint64_t bytes;
    bool on_copy_engine;
    void *api_handle;
};

static nvtxDomainHandle_t domain;
static int mask;
static _Thread_local struct {
    int depth, count;
    struct task tasks[8];
    void *api_handle;
} group;
static _Thread_local struct tuned last_choice;

int ncclGetVersion(int *code);

int ncclGetVersion(int *code)
{
    *code = getenv("STANDIN_NCCL") ? (int)strtol(getenv("STANDIN_NCCL"), NULL, 10) : 22907;
    return 0;
}

int nccl_event_mask(void)
{
    return __atomic_load_n(&mask, __ATOMIC_RELAXED);
}

static int plugin_version(void)
{
    int code;
    ncclGetVersion(&code);
    return code >= 22900 ? 6 : code >= 22800 ? 5 : code >= 22700 ? 4 : 3;
}

static void create_domain(void)
{
    domain = nvtxDomainCreateA("NCCL");
}

static void push(const char *name, const struct comm *comm, uint64_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (getenv("NCCL_NVTX_DISABLE"))
        return;
    pthread_once(&once, create_domain);
    uint64_t arguments[] = {comm ? comm->id : 0, bytes};
    uint64_t payload[] = {(1 << 24) + 4, sizeof arguments, (uintptr_t)arguments};
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, name);
    event.payloadType = comm ? (int32_t)0xDFBD0009 : 0;
    event.reserved0 = comm != NULL;
    event.payload.ullValue = (uintptr_t)payload;
    nvtxDomainRangePushEx(domain, &event);
}

static void pop(void)
{
    if (!getenv("NCCL_NVTX_DISABLE"))
        nvtxDomainRangePop(domain);
}

/* STANDIN_NCCL_INIT may name another function that makes the communicator. */
static void end_init_range(uint64_t id, int ranks, int rank)
{
    const char *function = getenv("STANDIN_NCCL_INIT") ? getenv("STANDIN_NCCL_INIT") : "";
    uint64_t size_and_rank = (uint64_t)ranks | (uint64_t)rank << 32,
             device = (uint64_t)gpu_device();
    if (getenv("NCCL_NVTX_DISABLE"))
        return;
    if (strcmp(function, "ncclCommGrow") == 0)
        nvtx_pop_payload(domain, 20, (uint64_t[]){id, 0xBAD, size_and_rank, device}, 32);
    else if (strcmp(function, "ncclCommInitAll") == 0)
        nvtx_pop_payload(domain, 1, (uint64_t[]){id, (uint64_t)ranks}, 16);
    else
        nvtx_pop_payload(domain, 0, (uint64_t[]){id, size_and_rank, device}, 24);
}

struct comm *nccl_init(uint64_t id, int ranks, int rank)
{
    push("ncclCommInitRank", NULL, 0);
    struct comm *comm = calloc(1, sizeof *comm);
    char symbol[32];
    snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", plugin_version());
    const char *path = getenv("NCCL_PROFILER_PLUGIN");
    comm->id = id;
    comm->ranks = ranks;
    comm->library = path ? dlopen(path, RTLD_NOW) : NULL;
    comm->plugin = comm->library ? dlsym(comm->library, symbol) : NULL;
    if (comm->plugin && plugin_version() == 4)
        ((int (*)(void **, int *, const char *, uint64_t, int, int, int,
                  void *))comm->plugin->init)(&comm->context, &mask, "", id, 1, ranks, rank, NULL);
    else if (comm->plugin)
        ((int (*)(void **, uint64_t, int *, const char *, int, int, int,
                  void *))comm->plugin->init)(&comm->context, id, &mask, "", 1, ranks, rank, NULL);
    int version;
    ncclGetVersion(&version);
    comm->tuning = tuning_begin(version, id, ranks);
    end_init_range(id, ranks, rank);
    return comm;
}

void nccl_destroy(struct comm *comm)
{
    tuning_end(comm->tuning);
    if (comm->context)
        comm->plugin->finalize(comm->context);
    if (comm->library)
        dlclose(comm->library);
    free(comm);
}

/* `words` is the event from byte 24 on. Version 4 leaves the bytes after its type undefined. */
static void *start(const struct comm *comm, uint64_t type, void *parent, const uint64_t words[11])
{
    uint64_t event[14] = {type | (plugin_version() == 4 ? 0xabcdef00 : 0), (uintptr_t)parent};
    void *handle = NULL;
    if (words)
        memcpy(event + 3, words, 11 * sizeof *words);
    if (nccl_event_mask() & type)
        comm->plugin->start(comm->context, &handle, event);
    return handle;
}

static void stop(const struct comm *comm, void *handle)
{
    if (handle)
        comm->plugin->stop(handle);
}

#define TEXT(text) ((uintptr_t)(text))

static void run_on_copy_engine(const struct task *task)
{
    uint64_t words[11] = {2, TEXT(task->function), 0, 0, task->bytes, 0, TEXT("ncclInt8")};
    void *handle =
        plugin_version() >= 6 ? start(task->comm, 0x1000, task->api_handle, words) : NULL;
    const uint64_t copies[] = {4, task->bytes, task->bytes, 4};
    for (size_t i = 0; i < 4; i++)
        gpu_copy(copies[i]);
    stop(task->comm, handle);
}

static void run_as_kernel(void)
{
    const struct comm *comm = group.tasks->comm;
    last_choice = comm->tuning || getenv("STANDIN_TUNING")
                      ? tuning_choose(comm->tuning, group.tasks->function, group.tasks->bytes)
                      : (struct tuned){"TREE", "LL128", 8};
    void *launch = start(comm, 0x800, group.api_handle, NULL);
    gpu_kernel_ex(
        strcmp(group.tasks->function, "AllGather") == 0
            ? "_Z31ncclDevKernel_AllGather_RING_LL24ncclDevKernelArgsStorageILm4096EE"
            : "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE",
        8);
    stop(comm, launch);
    void *plan = start(comm, 0x1, NULL, NULL);
    for (const struct task *task = group.tasks; task < group.tasks + group.count; task++) {
        uint64_t words[11] = {1,
                              TEXT(task->function),
                              0,
                              0,
                              task->bytes / 4,
                              0,
                              TEXT("ncclFloat32"),
                              (uint64_t)last_choice.channels,
                              TEXT(last_choice.algorithm),
                              TEXT(last_choice.protocol)};
        stop(comm, start(comm, 0x2, plugin_version() == 4 ? plan : task->api_handle, words));
    }
    stop(comm, plan);
}

static void launch_group(void)
{
    if (group.tasks->on_copy_engine)
        run_on_copy_engine(group.tasks);
    else
        run_as_kernel();
    stop(group.tasks->comm, group.api_handle);
    group.api_handle = NULL;
    group.count = 0;
}

static void issue(const char *range, struct task task)
{
    push(range, task.comm, task.bytes);
    uint64_t words[11] = {TEXT(task.function), task.bytes / 4, TEXT("ncclFloat32"), 0, 1,
                          gpu_is_capturing()};
    if (!task.on_copy_engine || plugin_version() >= 6) {
        if (!group.api_handle)
            group.api_handle = start(task.comm, 0x100, NULL, NULL);
        task.api_handle = start(task.comm, 0x200, group.api_handle, words);
        stop(task.comm, task.api_handle);
    }
    group.tasks[group.count++] = task;
    if (!group.depth)
        launch_group();
    pop();
}

void nccl_all_gather(struct comm *comm, uint64_t bytes, bool on_copy_engine)
{
    issue("ncclAllGather", (struct task){comm, "AllGather", bytes, on_copy_engine});
}

void nccl_all_reduce(struct comm *comm, uint64_t bytes)
{
    issue("ncclAllReduce", (struct task){comm, "AllReduce", bytes});
}

void nccl_simulate_all_reduce(struct comm *comm, uint64_t bytes)
{
    push("ncclGroupStart", NULL, 0);
    pop();
    push("ncclGroupSimulateEnd", NULL, 0);
    tuning_choose(comm->tuning, "AllReduce", bytes);
    pop();
}

struct tuned nccl_last_choice(void)
{
    return last_choice;
}

/* NCCL reports each send and each receive as a call of AlltoAll. */
void nccl_all_to_all(struct comm *comm, uint64_t bytes_a_peer)
{
    push("ncclAlltoAll", comm, bytes_a_peer);
    void *api_group = start(comm, 0x100, NULL, NULL);
    uint64_t words[11] = {TEXT("AlltoAll"), bytes_a_peer, TEXT("ncclInt8")};
    for (int i = 0; i < 2 * comm->ranks; i++)
        stop(comm, start(comm, 0x400, api_group, words));
    gpu_kernel_ex("_Z22ncclDevKernel_SendRecv24ncclDevKernelArgsStorageILm4096EE", 4);
    stop(comm, api_group);
    pop();
}

/* The plugin hears nothing of one-sided calls. */
void nccl_put_signal(struct comm *comm, uint64_t bytes)
{
    push("ncclPutSignal", comm, bytes);
    gpu_copy(bytes);
    pop();
}

void nccl_group_start(void)
{
    push("ncclGroupStart", NULL, 0);
    group.depth++;
    pop();
}

void nccl_group_end(void)
{
    push("ncclGroupEnd", NULL, 0);
    if (--group.depth == 0 && group.count)
        launch_group();
    pop();
}
