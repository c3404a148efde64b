#include "collect/nccl_plugin.h"

#include <stdlib.h>
#include <string.h>

#include "collect/facts.h"
#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/nccl_abi.h"
#include "collect/nccl_calls.h"
#include "collect/queue.h"
#include "collect/session.h"

/* NCCL has one mask of wanted events for the whole process. */
static int *_Atomic event_mask;
static atomic_int wanted_events, communicators;
static _Thread_local const struct sd_nccl_communicator *new_communicator;

/* A handle is not an address but a group's number, and what to do when the event stops. */
enum handle_kind {
    PLAIN_HANDLE = 1,
    GROUP_HANDLE,
    LAUNCH_HANDLE,
    HANDLE_KINDS
};

static void *handle_of(uint64_t group, enum handle_kind kind)
{
    return (void *)(uintptr_t)(group * HANDLE_KINDS + kind); // NOLINT(performance-no-int-to-ptr)
}

static uint64_t group_of(const void *handle)
{
    return (uintptr_t)handle / HANDLE_KINDS;
}

static int64_t bytes_of(size_t count, const char *datatype)
{
    const char *bits = datatype ? strpbrk(datatype, "123456789") : NULL;
    if (bits)
        return (int64_t)count * (strtol(bits, NULL, 10) / 8);
    /* NCCL has no name for ncclUint8. */
    return datatype && strcmp(datatype, "Unknown") == 0 ? (int64_t)count : -1;
}

static struct sd_call_event call_of(const struct sd_nccl_communicator *communicator,
                                    const char *function, size_t count, const char *datatype)
{
    return (struct sd_call_event){0, communicator->id, bytes_of(count, datatype), sd_keep(function),
                                  .rank = communicator->rank};
}

static const char *keep_word(const char *word)
{
    return word && *word ? sd_keep(word) : NULL;
}

static struct sd_call_event plan_of(const struct sd_nccl_communicator *communicator, uint64_t type,
                                    const struct sd_nccl_event *event)
{
    struct sd_call_event plan =
        type == SD_NCCL_P2P
            ? call_of(communicator, event->p2p.function, event->p2p.count, event->p2p.datatype)
            : call_of(communicator, event->coll.function, event->coll.count, event->coll.datatype);
    plan.stage =
        type == SD_NCCL_CE_COLL ? SD__PB__CALL__STAGE__COPY_ENGINE : SD__PB__CALL__STAGE__PLANNED;
    if (type == SD_NCCL_P2P)
        plan.channels = event->p2p.channels;
    if (type == SD_NCCL_COLL) {
        plan.channels = event->coll.channels;
        plan.algorithm = keep_word(event->coll.algorithm);
        plan.protocol = keep_word(event->coll.protocol);
    }
    return plan;
}

static void issue(const struct sd_nccl_communicator *communicator, const char *function,
                  size_t count, const char *datatype, void *stream, bool is_captured)
{
    if (is_captured || sd_nccl_calls_are_wanted())
        sd_nccl_issue(call_of(communicator, function, count, datatype),
                      is_captured ? &(CUstream){stream} : NULL);
}

/* The most sends and receives into which NCCL turns one call of this function on one rank. */
static int transfers_of(const char *function, int ranks)
{
    if (strcmp(function, "AlltoAll") == 0)
        return 2 * ranks;
    return strcmp(function, "Gather") == 0 || strcmp(function, "Scatter") == 0 ? ranks + 1 : 1;
}

/* NCCL reports each of those transfers as a call of the function, so all but the first are dropped.
 */
static void issue_transfer(const struct sd_nccl_communicator *communicator,
                           const struct sd_nccl_event *event)
{
    static _Thread_local struct {
        const struct sd_nccl_communicator *communicator;
        const char *function; /* one of NCCL's constant strings */
        size_t count;
        uint64_t group;
        int transfers_left;
    } call;
    const char *function = event->p2p_api.function;
    if (call.transfers_left > 0 && call.communicator == communicator && call.function == function &&
        call.count == event->p2p_api.count && call.group == sd_nccl_group()) {
        call.transfers_left--;
        return;
    }
    call.communicator = communicator;
    call.function = function;
    call.count = event->p2p_api.count;
    call.group = sd_nccl_group();
    call.transfers_left = function ? transfers_of(function, communicator->ranks) - 1 : 0;
    issue(communicator, function, call.count, event->p2p_api.datatype, event->p2p_api.stream,
          event->p2p_api.is_captured);
}

static void *begin_event(const struct sd_nccl_communicator *communicator,
                         const struct sd_nccl_event *event)
{
    switch (event->type) {
    case SD_NCCL_GROUP_API: {
        uint64_t own_group = sd_nccl_group_begin();
        return handle_of(sd_nccl_group(), own_group ? GROUP_HANDLE : PLAIN_HANDLE);
    }
    case SD_NCCL_COLL_API:
        issue(communicator, event->coll_api.function, event->coll_api.count,
              event->coll_api.datatype, event->coll_api.stream, event->coll_api.is_captured);
        return handle_of(sd_nccl_group(), PLAIN_HANDLE);
    case SD_NCCL_P2P_API:
        issue_transfer(communicator, event);
        return handle_of(sd_nccl_group(), PLAIN_HANDLE);
    case SD_NCCL_KERNEL_LAUNCH:
        sd_nccl_launch_begin();
        return handle_of(group_of(event->parent), LAUNCH_HANDLE);
    case SD_NCCL_COLL:
    case SD_NCCL_P2P:
    case SD_NCCL_CE_COLL: {
        if (!sd_nccl_calls_are_wanted())
            return NULL;
        struct sd_call_event plan = plan_of(communicator, event->type, event);
        plan.group = group_of(event->parent) ? group_of(event->parent) : sd_nccl_group();
        sd_nccl_plan(plan);
        return NULL;
    }
    default:
        return NULL;
    }
}

static void note_channels(struct sd_nccl_communicator *communicator,
                          const struct sd_nccl_event *event)
{
    const char *algorithm = event->coll.algorithm;
    if (event->coll.channels > communicator->ring_channels && algorithm &&
        (strcmp(algorithm, "RING") == 0 || strcmp(algorithm, "TREE") == 0))
        communicator->ring_channels = event->coll.channels;
}

static int start_event(void *context, void **handle, struct sd_nccl_event *event)
{
    SD_KEEP_ERRNO;
    if (context && event->type == SD_NCCL_COLL)
        note_channels(context, event);
    *handle = context && sd_session_is_live() ? begin_event(context, event) : NULL;
    return 0;
}

/* Version 4 tells of a kernel's calls after its launch, under one group event. */
static int start_event_v4(void *context, void **handle, struct sd_nccl_event *event)
{
    SD_KEEP_ERRNO;
    static _Thread_local bool is_first;
    uint8_t type = *(const uint8_t *)event;
    *handle = type == SD_NCCL_GROUP ? handle_of(0, PLAIN_HANDLE) : NULL;
    if (context && type == SD_NCCL_COLL)
        note_channels(context, event);
    if (context && (type == SD_NCCL_COLL || type == SD_NCCL_P2P) && sd_session_is_live())
        sd_nccl_launched(plan_of(context, type, event), is_first);
    is_first = type == SD_NCCL_GROUP;
    return 0;
}

static int stop_event(void *handle)
{
    SD_KEEP_ERRNO;
    if ((uintptr_t)handle % HANDLE_KINDS == GROUP_HANDLE)
        sd_nccl_group_end();
    if ((uintptr_t)handle % HANDLE_KINDS == LAUNCH_HANDLE)
        sd_nccl_launch_end(group_of(handle));
    return 0;
}

static int record_state(void *handle, int state, void *arguments)
{
    (void)handle, (void)state, (void)arguments;
    return 0;
}

const struct sd_nccl_communicator *sd_nccl_take_new_communicator(void)
{
    const struct sd_nccl_communicator *communicator = new_communicator;
    new_communicator = NULL;
    return communicator;
}

bool sd_nccl_plugin_is_loaded(void)
{
    return event_mask != NULL;
}

void sd_nccl_plugin_listen(bool wants_events)
{
    int *mask = event_mask;
    if (mask)
        __atomic_store_n(mask, wants_events ? wanted_events : 0, __ATOMIC_RELAXED);
}

static int begin_communicator(void **context, int *mask, int events, uint64_t id, int ranks,
                              int rank)
{
    SD_KEEP_ERRNO;
    struct sd_nccl_communicator *communicator =
        sd_session_is_live() ? malloc(sizeof *communicator) : NULL;
    new_communicator = *context = communicator;
    if (!communicator)
        return 0;
    *communicator = (struct sd_nccl_communicator){id, ranks, rank};
    wanted_events = events | SD_NCCL_GROUP | SD_NCCL_COLL | SD_NCCL_P2P;
    event_mask = mask;
    communicators++;
    sd_nccl_plugin_listen(sd_session_phase() != SD_AFTER_WINDOW);
    sd_nccl_version();
    sd_emit((struct sd_event){SD_EVENT_COMMUNICATOR,
                              .communicator = {id, (uint32_t)ranks, 0, rank, sd_current_device()}});
    return 0;
}

static int init_v4(void **context, int *mask, const char *name, uint64_t id, int nodes, int ranks,
                   int rank, void *log)
{
    (void)name, (void)nodes, (void)log;
    return begin_communicator(context, mask, 0, id, ranks, rank);
}

static int init(void **context, uint64_t id, int *mask, const char *name, int nodes, int ranks,
                int rank, void *log)
{
    (void)name, (void)nodes, (void)log;
    int events = SD_NCCL_GROUP_API | SD_NCCL_COLL_API | SD_NCCL_P2P_API | SD_NCCL_KERNEL_LAUNCH |
                 SD_NCCL_CE_COLL;
    return begin_communicator(context, mask, events, id, ranks, rank);
}

static int finalize(void *context)
{
    /* Without a communicator, NCCL and its mask may be unloaded. */
    if (context && --communicators == 0)
        event_mask = NULL;
    free(context);
    return 0;
}

/* NCCL takes the newest of these that it knows; later versions still accept 6. */
SD_EXPORT struct sd_nccl_plugin ncclProfiler_v4 = {"stepdiff", {.init_v4 = init_v4}, start_event_v4,
                                                   stop_event, record_state,         finalize};
SD_EXPORT struct sd_nccl_plugin ncclProfiler_v5 = {"stepdiff", {.init = init}, start_event,
                                                   stop_event, record_state,   finalize};
SD_EXPORT struct sd_nccl_plugin ncclProfiler_v6 = {"stepdiff", {.init = init}, start_event,
                                                   stop_event, record_state,   finalize};
