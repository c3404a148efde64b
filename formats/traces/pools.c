#include "formats/traces/pools.h"

enum {
    /* Past this many samples, each millisecond keeps only its highest. */
    MOST_EXACT_SAMPLES = 256 * 1024,
    THINNED_GRAIN_NS = 1000000,
    MOST_ALLOCATIONS = 512 * 1024,
};

struct sd_pool *sd_events_pool(struct sd_events *events, uint32_t process, int64_t device)
{
    int32_t key[] = {(int32_t)process, (int32_t)device};
    bool is_full = events->pools.len == SD_MOST_LANES;
    uint32_t number = is_full ? sd_names_find(&events->pool_keys, key, sizeof key)
                              : sd_names_add(&events->pool_keys, key, sizeof key);
    if (number == events->pools.len)
        sd_push(&events->pools, (struct sd_pool){process, (int32_t)device});
    return number == SD_NO_NAME ? NULL : &events->pools.at[number];
}

void sd_pool_level(struct sd_pool *pool, enum sd_memory_figure figure, int64_t at, int64_t bytes)
{
    if (bytes < 0 || !sd_times_are_sound(at, 0))
        return;
    if (bytes > pool->peak[figure] || (bytes == pool->peak[figure] && at < pool->peak_at[figure])) {
        pool->peak[figure] = bytes;
        pool->peak_at[figure] = at;
    }
    struct sd_memory_sample sample = {at, bytes, figure};
    if (pool->samples.len >= MOST_EXACT_SAMPLES && pool->latest[figure]) {
        struct sd_memory_sample *latest = &pool->samples.at[pool->latest[figure] - 1];
        if (latest->at / THINNED_GRAIN_NS == at / THINNED_GRAIN_NS) {
            *latest = bytes > latest->bytes ? sample : *latest;
            return;
        }
    }
    sd_push(&pool->samples, sample);
    pool->latest[figure] = pool->samples.len;
}

void sd_pool_allocation(struct sd_pool *pool, enum sd_memory_figure figure,
                        struct sd_allocation allocation)
{
    if (pool->allocations.len == MOST_ALLOCATIONS) {
        pool->too_many_allocations = true;
        sd_vec_free(&pool->allocations);
    }
    pool->allocations_figure = figure;
    allocation.bytes = SD_MAX(allocation.bytes, 0);
    if (!pool->too_many_allocations && allocation.address != SD_UNKNOWN)
        sd_push(&pool->allocations, allocation);
}

/* An address that is freed and reused within one tick of the clock ends up in use. */
static int by_address(const void *left, const void *right)
{
    const struct sd_allocation *a = left, *b = right;
    if (a->address != b->address)
        return SD_ORDER(a->address, b->address);
    return a->at != b->at ? SD_ORDER(a->at, b->at) : SD_ORDER(a->bytes, b->bytes);
}

static void find_live_blocks(struct sd_pool *pool, struct sd_track *track)
{
    enum sd_memory_figure figure = pool->allocations_figure;
    size_t count = 0;
    SD_EACH (allocation, &pool->allocations)
        if (allocation->at <= pool->peak_at[figure])
            pool->allocations.at[count++] = *allocation;
    pool->allocations.len = count;
    sd_sort(&pool->allocations, by_address);

    struct sd_names sizes = {0};
    for (size_t i = 0; i < count; i++) {
        const struct sd_allocation *block = &pool->allocations.at[i];
        if (!block->bytes || (i + 1 < count && block[1].address == block->address))
            continue;
        uint32_t number = sd_names_add(&sizes, &block->bytes, sizeof block->bytes);
        if (number == track->live.len)
            sd_push(&track->live, (struct sd_live_blocks){block->bytes, 0, figure});
        track->live.at[number].count++;
    }
    sd_names_free(&sizes);
    sd_track_trim_live_blocks(track);
}

/* ROCm numbers a device differently in its work and in its allocator's events. */
static struct sd_pool *pool_of(struct sd_events *events, const struct sd_trace_lane *lane, bool any)
{
    struct sd_pool *fullest = NULL;
    SD_EACH (pool, &events->pools) {
        if (pool->process != lane->key.process)
            continue;
        if (pool->device == lane->key.device)
            return pool;
        if (!fullest || pool->peak[SD_MEMORY_ALLOCATOR] > fullest->peak[SD_MEMORY_ALLOCATOR])
            fullest = pool;
    }
    return any ? fullest : NULL;
}

void sd_lane_take_memory(struct sd_events *events, struct sd_trace_lane *lane, bool is_only_lane)
{
    struct sd_pool *pool = pool_of(events, lane, is_only_lane);
    if (!pool)
        return;
    find_live_blocks(pool, &lane->track);
    sd_vec_free(&pool->allocations);
    lane->track.memory.at = pool->samples.at;
    lane->track.memory.len = pool->samples.len;
    lane->track.memory.cap = pool->samples.cap;
    memset(&pool->samples, 0, sizeof pool->samples);
}
