#include "collect/records.h"

#include <pthread.h>
#include <string.h>

#include "collect/cuda_calls.h"
#include "collect/cupti_library.h"
#include "collect/devices.h"
#include "collect/graph_nodes.h"
#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/queue.h"

/* The loaded library decides the layout. Later records begin as these oldest ones do. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 memset_record;
typedef CUpti_ActivityMemory3 memory_record;

_Static_assert(offsetof(kernel_record, correlationId) == 92 &&
                   offsetof(kernel_record, name) == 104 && offsetof(kernel_record, graphId) == 156,
               "kernel records have moved");
_Static_assert(offsetof(copy_record, graphId) == 72 && offsetof(peer_copy_record, graphId) == 80 &&
                   offsetof(memory_record, deviceId) == 52,
               "copy or memory records have moved");

enum {
    BATCH_EVENTS = 256,
    /* Of copyCount, which copy records have gained in CUDA 12.8. */
    COPY_COUNT_OFFSET = 88,
    MOST_COPIES_A_RECORD = 1 << 16,
};

#if CUPTI_API_VERSION >= 26
_Static_assert(offsetof(CUpti_ActivityMemcpy6, copyCount) == COPY_COUNT_OFFSET,
               "copyCount has moved");
#endif

struct batch {
    struct sd_event events[BATCH_EVENTS];
    size_t count;
    int64_t latest_call;
};

/* Records may come this far out of order. */
static const uint32_t ID_SLACK = 1 << 20;
static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool may_have_restarted;
    uint32_t offset, latest;
} ids;
static atomic_bool had_work;

void sd_records_expect_restart(void)
{
    pthread_mutex_lock(&ids_lock);
    ids.may_have_restarted = true;
    pthread_mutex_unlock(&ids_lock);
    had_work = false;
}

bool sd_records_had_work(void)
{
    return had_work;
}

static void emit_with_rising_ids(struct sd_event *events, size_t count)
{
    pthread_mutex_lock(&ids_lock);
    for (struct sd_event *event = events; event < events + count; event++) {
        uint32_t *id = event->kind == SD_EVENT_WORK     ? &event->work.correlation
                       : event->kind == SD_EVENT_LAUNCH ? &event->launch.correlation
                                                        : NULL;
        if (!id || !*id)
            continue;
        if (ids.may_have_restarted)
            ids.offset = ids.latest + ID_SLACK - *id;
        ids.may_have_restarted = false;
        *id += ids.offset;
        if ((int32_t)(*id - ids.latest) > 0)
            ids.latest = *id;
    }
    pthread_mutex_unlock(&ids_lock);
    sd_emit_all(events, count);
}

void sd_emit_launch(struct sd_launch_event launch)
{
    emit_with_rising_ids(&(struct sd_event){SD_EVENT_LAUNCH, .launch = launch}, 1);
}

static void add_event(struct batch *batch, struct sd_event event)
{
    batch->events[batch->count++] = event;
    if (batch->count == BATCH_EVENTS) {
        emit_with_rising_ids(batch->events, batch->count);
        batch->count = 0;
    }
}

/* All four kinds of work name these fields alike. The low half of a node's id is its place. */
#define WORK_OF(record, its_kind, its_size)                                                        \
    ((struct sd_work_event){                                                                       \
        {.kind = (its_kind),                                                                       \
         .size = (its_size),                                                                       \
         .device = (uint8_t)(record)->deviceId,                                                    \
         .stream = (record)->streamId,                                                             \
         .graph = (record)->graphId,                                                               \
         .node = (uint32_t)(record)->graphNodeId,                                                  \
         .hlo = (record)->graphId ? sd_graph_node_title((record)->graphNodeId) : NULL},            \
        (int64_t)(record)->start,                                                                  \
        (int64_t)(record)->end,                                                                    \
        (record)->correlationId})

static struct sd_work_event kernel_of(const kernel_record *record)
{
    uint64_t ctas = (uint64_t)record->gridX * (uint64_t)record->gridY * (uint64_t)record->gridZ;
    struct sd_work_event work = WORK_OF(record, SD__PB__SHAPE__KIND__KERNEL, ctas);
    work.shape.name = sd_keep(record->name ? record->name : "(unnamed)");
    return work;
}

static uint8_t direction_of(uint8_t copy_kind)
{
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        return SD__PB__SHAPE__DIRECTION__TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        return SD__PB__SHAPE__DIRECTION__TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return SD__PB__SHAPE__DIRECTION__ON_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return SD__PB__SHAPE__DIRECTION__TO_PEER;
    default:
        return SD__PB__SHAPE__DIRECTION__OTHER;
    }
}

static struct sd_work_event copy_of(const copy_record *record)
{
    struct sd_work_event work = WORK_OF(record, SD__PB__SHAPE__KIND__COPY, record->bytes);
    work.shape.direction = direction_of(record->copyKind);
    return work;
}

static struct sd_work_event peer_copy_of(const peer_copy_record *record)
{
    struct sd_work_event work = WORK_OF(record, SD__PB__SHAPE__KIND__COPY, record->bytes);
    work.shape.direction = SD__PB__SHAPE__DIRECTION__TO_PEER;
    work.shape.peer = (uint8_t)(record->dstDeviceId == record->deviceId ? record->srcDeviceId
                                                                        : record->dstDeviceId);
    return work;
}

static struct sd_work_event memset_of(const memset_record *record)
{
    return WORK_OF(record, SD__PB__SHAPE__KIND__MEMSET, record->bytes);
}

static bool is_timed(const struct sd_work_event *work)
{
    return work->start > 0 && work->end >= work->start;
}

static void take_work(struct batch *batch, struct sd_work_event work)
{
    sd_device_is_used(work.shape.device);
    if (!atomic_load_explicit(&had_work, memory_order_relaxed))
        had_work = true;
    if (!is_timed(&work)) {
        work.shape =
            (struct sd_shape){.kind = SD__PB__SHAPE__KIND__UNTIMED, .device = work.shape.device};
        work.start = work.end = 0;
    }
    add_event(batch, (struct sd_event){SD_EVENT_WORK, .work = work});
}

/*
 * One record can stand for a batch of copies. They share its bytes and its time evenly, so that a
 * batch counts the same as the separate copies that a captured graph makes of it.
 */
static void take_copies(struct batch *batch, const copy_record *record)
{
    uint64_t count = 1;
    if (sd_cupti.version >= SD_CUPTI_12_8)
        memcpy(&count, (const char *)record + COPY_COUNT_OFFSET, sizeof count);
    struct sd_work_event rest = copy_of(record);
    for (; count > 1 && count <= MOST_COPIES_A_RECORD && is_timed(&rest); count--) {
        struct sd_work_event copy = rest;
        copy.shape.size = rest.shape.size / count;
        copy.end = rest.start + (rest.end - rest.start) / (int64_t)count;
        take_work(batch, copy);
        rest.shape.size -= copy.shape.size;
        rest.start = copy.end;
    }
    take_work(batch, rest);
}

static void take_call(struct batch *batch, const CUpti_ActivityAPI *record)
{
    bool is_driver = record->kind == CUPTI_ACTIVITY_KIND_DRIVER;
    struct sd_scope_event blocking = sd_cuda_call_was_made(
        is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, record->cbid);
    struct sd_launch_event launch = {(int64_t)record->start, record->correlationId,
                                     record->threadId};
    blocking.time = launch.time;
    blocking.duration = (int64_t)(record->end - record->start);
    blocking.thread = launch.thread;
    /* The reader relies on the scope coming first: it holds later work back until the launch. */
    if (blocking.name && launch.time > 0)
        add_event(batch, (struct sd_event){SD_EVENT_SCOPE, .scope = blocking});
    if (launch.time > 0)
        add_event(batch, (struct sd_event){SD_EVENT_LAUNCH, .launch = launch});
    batch->latest_call = SD_MAX(batch->latest_call, launch.time);
}

static void take_memory(struct batch *batch, const memory_record *record)
{
    if (record->memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE)
        return;
    bool is_release = record->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    struct sd_memory_event memory = {(int64_t)record->timestamp,
                                     (is_release ? -1 : 1) * (int64_t)record->bytes,
                                     record->deviceId, SD__PB__MEMORY__KIND__ALLOCATION};
    sd_device_is_used(record->deviceId);
    add_event(batch, (struct sd_event){SD_EVENT_MEMORY, .memory = memory});
}

static void take_record(struct batch *batch, const void *record)
{
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        take_work(batch, kernel_of(record));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        take_copies(batch, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        take_work(batch, peer_copy_of(record));
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        take_work(batch, memset_of(record));
        break;
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        take_call(batch, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        take_memory(batch, record);
        break;
    default:
        break;
    }
}

int64_t sd_emit_records(uint8_t *buffer, size_t len, int64_t lent_at)
{
    struct batch batch;
    batch.count = 0;
    batch.latest_call = 0;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *record = NULL;
    while (len && (result = sd_cupti.next_record(buffer, len, &record)) == CUPTI_SUCCESS)
        take_record(&batch, record);
    emit_with_rising_ids(batch.events, batch.count);
    /* An incomplete record hides the rest of its buffer. How many records that is, is unknown. */
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        sd_emit_gap(SD__PB__GAP__CAUSE__DROPPED, lent_at, sd_now(), 1);
    return batch.latest_call;
}
