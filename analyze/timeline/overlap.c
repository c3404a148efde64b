#include "analyze/timeline/overlap.h"

enum {
    /* Real jobs overlap two or three steps. The limit keeps the sweep linear. */
    MOST_STEPS_AT_ONCE = 64,
    BUSY_PARTS = SD_PART_IDLE,
};

/* A merge sort that is linear on work that is nearly in order, as all real work is. */
static void sort_by_start(struct sd_busy_interval *items, size_t count,
                          struct sd_busy_interval *scratch)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    sort_by_start(items, half, scratch);
    sort_by_start(items + half, count - half, scratch);
    size_t settled = half;
    while (settled > 0 && items[settled - 1].start > items[half].start)
        settled--;
    if (settled == half)
        return;
    size_t moved = half - settled;
    memcpy(scratch, items + settled, moved * sizeof *items);
    for (size_t left = 0, right = half; left < moved;) {
        bool take_right = right < count && items[right].start < scratch[left].start;
        items[settled++] = take_right ? items[right++] : scratch[left++];
    }
}

/* A step with work under way, and until when each of its parts is known to go on. */
struct running {
    uint32_t slot;
    int64_t until[BUSY_PARTS];
};

struct sweep {
    struct sd_profile *profile;
    int64_t now;
    struct running running[MOST_STEPS_AT_ONCE]; /* by slot */
    size_t running_count;
    struct sd_names sets; /* numbers the stretches by their members */
    uint32_t *alone;      /* by slot and part: the stretch of that one member, plus one */
};

static uint32_t stretch_of(struct sweep *sweep, const struct sd_activity *members, size_t count)
{
    struct sd_profile *profile = sweep->profile;
    uint32_t number = sd_names_add(&sweep->sets, members, count * sizeof *members);
    if (number == profile->stretches.len) {
        sd_push(&profile->stretches, (struct sd_stretch){0, (uint32_t)count});
        for (size_t i = 0; i < count; i++)
            sd_push(&profile->activities, members[i]);
    }
    return number;
}

static void credit(struct sweep *sweep, const struct sd_activity *members, size_t count, int64_t ns)
{
    uint32_t *alone = &sweep->alone[(size_t)members->slot * BUSY_PARTS + members->part];
    if (count == 1 && !*alone)
        *alone = stretch_of(sweep, members, count) + 1;
    uint32_t number = count == 1 ? *alone - 1 : stretch_of(sweep, members, count);
    sweep->profile->stretches.at[number].ns += ns;
}

/* Drops the steps that have finished, lists what the others do, and says until when. */
static int64_t survey(struct sweep *sweep, struct sd_activity *members)
{
    int64_t next_change = INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < sweep->running_count; i++) {
        const struct running step = sweep->running[i];
        uint32_t part = 0;
        while (part < BUSY_PARTS && step.until[part] <= sweep->now)
            part++;
        if (part == BUSY_PARTS)
            continue;
        next_change = SD_MIN(next_change, step.until[part]);
        members[kept] = (struct sd_activity){step.slot, part};
        sweep->running[kept++] = step;
    }
    sweep->running_count = kept;
    return next_change;
}

static void advance(struct sweep *sweep, int64_t time)
{
    while (sweep->now < time) {
        struct sd_activity members[MOST_STEPS_AT_ONCE];
        int64_t next_change = survey(sweep, members);
        int64_t until = SD_MIN(next_change, time);
        if (sweep->running_count)
            credit(sweep, members, sweep->running_count, until - sweep->now);
        sweep->now = until;
    }
}

static bool begin(struct sweep *sweep, const struct sd_busy_interval *interval)
{
    size_t at = 0;
    while (at < sweep->running_count && sweep->running[at].slot < interval->activity.slot)
        at++;
    struct running *step = &sweep->running[at];
    if (at == sweep->running_count || step->slot != interval->activity.slot) {
        if (sweep->running_count == MOST_STEPS_AT_ONCE)
            return false;
        memmove(step + 1, step, (sweep->running_count++ - at) * sizeof *step);
        *step = (struct running){.slot = interval->activity.slot};
    }
    int64_t *until = &step->until[interval->activity.part];
    *until = SD_MAX(*until, interval->end);
    return true;
}

int sd_find_stretches(sd_busy_intervals *intervals, struct sd_profile *profile,
                      struct sd_error *err)
{
    struct sd_busy_interval *scratch = sd_resize(NULL, intervals->len / 2 + 1, sizeof *scratch);
    sort_by_start(intervals->at, intervals->len, scratch);
    free(scratch);

    struct sweep sweep = {.profile = profile};
    sweep.alone = sd_alloc(profile->slots.len * BUSY_PARTS, sizeof *sweep.alone);
    bool fits = true;
    for (size_t i = 0; i < intervals->len && fits; i++) {
        const struct sd_busy_interval *interval = &intervals->at[i];
        advance(&sweep, interval->start);
        fits = interval->start == interval->end || begin(&sweep, interval);
    }
    advance(&sweep, INT64_MAX);
    free(sweep.alone);
    sd_names_free(&sweep.sets);
    if (!fits)
        return sd_fail(err, "the work of more than %d steps runs at once", MOST_STEPS_AT_ONCE);
    return 0;
}
