#include "collect/buffers.h"

#include <pthread.h>
#include <stdlib.h>

#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/records.h"

enum {
    BUFFER_BYTES = 1 << 20,
    MOST_FULL_BUFFERS = 1024,
    SMALL_BUFFER_BYTES = 16 << 10,
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes; /* a block of its own, since a profiler that takes CUPTI over may free it */
    size_t size;
    int64_t lent_at;
};

/* Buffers are reused, which spares the job's threads their page faults. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *spare, *lent; /* the newest first */
static size_t allocated;

static _Atomic int64_t latest_call, drops_counted_at;

/* CUPTI before 12.9 can crash if it is refused a buffer, so a small one is lent instead. */
static struct buffer *new_buffer(void)
{
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return NULL;
    buffer->size = BUFFER_BYTES;
    buffer->bytes = allocated < MOST_FULL_BUFFERS ? malloc(buffer->size) : NULL;
    if (!buffer->bytes) {
        buffer->size = SMALL_BUFFER_BYTES;
        buffer->bytes = malloc(buffer->size);
    }
    if (!buffer->bytes) {
        free(buffer);
        return NULL;
    }
    allocated++;
    return buffer;
}

static void move_to_front(struct buffer **link, struct buffer **list)
{
    struct buffer *buffer = *link;
    *link = buffer->next;
    buffer->next = *list;
    *list = buffer;
}

static void CUPTIAPI lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    SD_KEEP_ERRNO;
    *bytes = NULL;
    *size = *most_records = 0;
    pthread_mutex_lock(&lock);
    if (!spare && (spare = new_buffer()))
        spare->next = NULL;
    if (spare) {
        move_to_front(&spare, &lent);
        lent->lent_at = sd_now();
        *bytes = lent->bytes;
        *size = lent->size;
    }
    pthread_mutex_unlock(&lock);
}

/* The link that points to the lent buffer with these bytes, or the list's final NULL. */
static struct buffer **link_to(const uint8_t *bytes)
{
    struct buffer **link = &lent;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    return link;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                                 size_t filled)
{
    SD_KEEP_ERRNO;
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&lock);
    int64_t lent_at = *link_to(bytes) ? (*link_to(bytes))->lent_at : 0;
    pthread_mutex_unlock(&lock);
    /* Another profiler left this buffer behind, and its records are not ours. */
    if (!lent_at)
        return;
    int64_t latest = sd_emit_records(bytes, filled, lent_at);
    sd_buffers_count_drops();
    pthread_mutex_lock(&lock);
    latest_call = SD_MAX(latest, latest_call);
    if (*link_to(bytes))
        move_to_front(link_to(bytes), &spare);
    pthread_mutex_unlock(&lock);
}

void sd_buffers_forget_lent(void)
{
    pthread_mutex_lock(&lock);
    while (lent) {
        struct buffer *buffer = lent;
        lent = buffer->next;
        free(buffer);
    }
    pthread_mutex_unlock(&lock);
}

CUptiResult sd_buffers_register(void)
{
    /* Records that were dropped before now were not ours. */
    size_t dropped;
    CUptiResult result = sd_cupti.register_callbacks(lend_buffer, take_buffer);
    sd_cupti.dropped(NULL, 0, &dropped);
    drops_counted_at = sd_now();
    return result;
}

void sd_buffers_count_drops(void)
{
    size_t dropped = 0;
    int64_t now = sd_now(), since = atomic_exchange(&drops_counted_at, now);
    if (sd_cupti.dropped(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped)
        sd_emit_gap(SD__PB__GAP__CAUSE__DROPPED, since, now, dropped);
}

int64_t sd_buffers_lent_since(void)
{
    int64_t since = 0;
    pthread_mutex_lock(&lock);
    for (const struct buffer *buffer = lent; buffer; buffer = buffer->next)
        since = buffer->lent_at;
    pthread_mutex_unlock(&lock);
    return since;
}

int64_t sd_buffers_latest_call(void)
{
    return latest_call;
}
