#include "formats/model/lookup.h"

#define NO_RANGE UINT32_MAX

/* Calls nest a few dozen deep. The bound keeps a damaged file from making every search a long one.
 */
enum {
    DEEPEST_SEARCH = 64
};

static int by_id(const void *left, const void *right)
{
    const struct sd_launch *a = left, *b = right;
    if (a->correlation != b->correlation)
        return SD_ORDER(a->correlation, b->correlation);
    return a->process != b->process ? SD_ORDER(a->process, b->process) : SD_ORDER(a->at, b->at);
}

void sd_launches_sort(sd_launches *launches)
{
    sd_sort(launches, by_id);
}

static bool has_id_of(const struct sd_launch *launch, const struct sd_launch *key)
{
    return launch->correlation == key->correlation && launch->process == key->process;
}

struct sd_launch *sd_launch_of(const sd_launches *launches, size_t from, uint32_t process,
                               const struct sd_work *work)
{
    struct sd_launch key = {work->start, work->correlation, process}, *at = launches->at;
    size_t next = from, high = sd_launch_from(launches, work->correlation + 1, from);
    while (next < high) {
        size_t middle = next + (high - next) / 2;
        if (by_id(&at[middle], &key) <= 0)
            next = middle + 1;
        else
            high = middle;
    }
    if (next > from && has_id_of(&at[next - 1], &key))
        return &at[next - 1];
    /* The GPU's clock can be a little behind the host's. */
    return next < launches->len && has_id_of(&at[next], &key) ? &at[next] : NULL;
}

static int outer_first(const void *left, const void *right)
{
    const struct sd_range *a = left, *b = right;
    if (a->thread != b->thread)
        return SD_ORDER(a->thread, b->thread);
    if (a->begin != b->begin)
        return SD_ORDER(a->begin, b->begin);
    return a->end != b->end ? SD_ORDER(b->end, a->end) : SD_ORDER(a->first_call, b->first_call);
}

void sd_ranges_nest(sd_ranges *ranges)
{
    sd_sort(ranges, outer_first);
    for (uint32_t i = 0; i < ranges->len; i++) {
        struct sd_range *range = &ranges->at[i];
        uint32_t parent = i && range[-1].thread == range->thread ? i - 1 : NO_RANGE;
        while (parent != NO_RANGE && ranges->at[parent].end <= range->begin)
            parent = ranges->at[parent].parent;
        range->parent = parent;
    }
}

struct sd_range *sd_range_at(const sd_ranges *ranges, uint32_t thread, int64_t time)
{
    size_t low = 0, high = ranges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct sd_range *range = &ranges->at[middle];
        if (range->thread < thread || (range->thread == thread && range->begin <= time))
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t found = low && ranges->at[low - 1].thread == thread ? (uint32_t)low - 1 : NO_RANGE;
    for (int depth = 0; found != NO_RANGE && depth < DEEPEST_SEARCH; depth++) {
        if (time < ranges->at[found].end)
            return &ranges->at[found];
        found = ranges->at[found].parent;
    }
    return NULL;
}

void sd_index_scope(const struct sd_batch *batch, const struct sd_scope *scope, sd_ranges *nested)
{
    struct sd_range range = {scope->begin, scope->end, scope->thread,
                             (uint32_t)(scope - batch->scopes.at)};
    sd_push(nested, range);
    range.thread = SD_NO_THREAD;
    if (batch->is_from_collector && scope->holds_up_process && scope->kind >= SD_BY_RANGE)
        sd_push(nested, range);
}

const struct sd_scope *sd_scope_at(const sd_scopes *scopes, const sd_ranges *nested,
                                   uint32_t thread, int64_t time)
{
    const struct sd_range *range = sd_range_at(nested, thread, time);
    if (!range && nested->len && sd_last(nested)->thread == SD_NO_THREAD)
        range = sd_range_at(nested, SD_NO_THREAD, time);
    return range ? &scopes->at[range->first_call] : NULL;
}
