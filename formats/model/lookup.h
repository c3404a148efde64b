/* Searches among the launches and ranges of a batch. */
#ifndef SD_MODEL_LOOKUP_H
#define SD_MODEL_LOOKUP_H

#include "formats/model/batch.h"

/* Sorts by correlation id, process and time, as the searches below require. */
void sd_launches_sort(sd_launches *launches);

/*
 * Returns the index of the first launch with this id or a higher one. `hint` is an earlier answer,
 * or 0. Work comes nearly in order, so the hint is mostly right or close.
 */
static inline size_t sd_launch_from(const sd_launches *launches, int64_t correlation, size_t hint)
{
    const struct sd_launch *at = launches->at;
    size_t low = 0, high = hint;
    if (hint == 0 || at[hint - 1].correlation < correlation) {
        low = hint;
        for (size_t reach = 1; high < launches->len && at[high].correlation < correlation;
             reach *= 2) {
            low = high + 1;
            high = SD_MIN(high + reach, launches->len);
        }
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (at[middle].correlation < correlation)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * Finds the launch of a process's work, given `from`, the result of sd_launch_from for its id. Ids
 * repeat between processes, and within one where traces were merged, so this is the process's last
 * launch of that id before the work started, or else its first. Returns NULL if there is none.
 */
struct sd_launch *sd_launch_of(const sd_launches *launches, size_t from, uint32_t process,
                               const struct sd_work *work);

/* Returns the times between which a launch that was not recorded must lie, given its `from`. */
static inline struct sd_interval sd_launch_bounds(const sd_launches *launches, size_t from)
{
    int64_t earliest = from ? launches->at[from - 1].at : 0;
    int64_t latest = from < launches->len ? launches->at[from].at : SD_LATEST_TIME;
    return (struct sd_interval){earliest, SD_MAX(earliest, latest)};
}

/* Sorts by thread and time, each range before those within it, and sets every `parent`. */
void sd_ranges_nest(sd_ranges *ranges);
/* Returns the innermost of nested ranges that holds a time, or NULL. */
struct sd_range *sd_range_at(const sd_ranges *ranges, uint32_t thread, int64_t time);

/* Scopes are searched as ranges, whose `first_call` is the scope's place. */
/* The collector's scopes that hold up their process serve any thread that is in none of its own. */
void sd_index_scope(const struct sd_batch *batch, const struct sd_scope *scope, sd_ranges *nested);
const struct sd_scope *sd_scope_at(const sd_scopes *scopes, const sd_ranges *nested,
                                   uint32_t thread, int64_t time);

#endif
