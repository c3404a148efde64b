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
struct sd_running_step {
    uint32_t step;
    int64_t until[BUSY_PARTS];
};

static uint32_t bucket_of(struct sd_overlap *overlap, const struct sd_activity *members,
                          size_t count)
{
    struct sd_profile *profile = overlap->profile;
    uint32_t number = sd_names_add(&overlap->sets, members, count * sizeof *members);
    if (number == profile->buckets.len) {
        sd_push(&profile->buckets, (struct sd_overlap_bucket){0, (uint32_t)count});
        for (size_t i = 0; i < count; i++)
            sd_push(&profile->activities, members[i]);
    }
    return number;
}

static inline void credit_alone(struct sd_overlap *overlap, struct sd_activity member, int64_t ns)
{
    __typeof__(overlap->recent + 0) recent = &overlap->recent[member.part];
    if (!recent->bucket_plus_one || recent->step != member.step) {
        recent->step = member.step;
        recent->bucket_plus_one = bucket_of(overlap, &member, 1) + 1;
    }
    overlap->profile->buckets.at[recent->bucket_plus_one - 1].ns += ns;
}

/* Drops the steps that have finished, lists what the others do, and returns until when. */
static int64_t list_activities(struct sd_overlap *overlap, struct sd_activity *members)
{
    int64_t next_change = INT64_MAX;
    size_t kept = 0;
    SD_EACH (running, &overlap->running) {
        uint32_t part = 0;
        while (part < BUSY_PARTS && running->until[part] <= overlap->now)
            part++;
        if (part == BUSY_PARTS)
            continue;
        next_change = SD_MIN(next_change, running->until[part]);
        members[kept] = (struct sd_activity){running->step, part};
        overlap->running.at[kept++] = *running;
    }
    overlap->running.len = kept;
    return next_change;
}

static void advance(struct sd_overlap *overlap, int64_t time)
{
    while (overlap->now < time) {
        struct sd_activity members[MOST_STEPS_AT_ONCE];
        int64_t next_change = list_activities(overlap, members);
        int64_t until = SD_MIN(next_change, time);
        if (overlap->running.len == 1) {
            credit_alone(overlap, *members, until - overlap->now);
        } else if (overlap->running.len) {
            uint32_t bucket = bucket_of(overlap, members, overlap->running.len);
            overlap->profile->buckets.at[bucket].ns += until - overlap->now;
        }
        overlap->now = until;
    }
}

static bool begin(struct sd_overlap *overlap, const struct sd_busy_interval *interval)
{
    size_t at = 0;
    while (at < overlap->running.len && overlap->running.at[at].step < interval->step)
        at++;
    if (at == overlap->running.len || overlap->running.at[at].step != interval->step) {
        if (overlap->running.len == MOST_STEPS_AT_ONCE)
            return false;
        sd_append(&overlap->running);
        for (size_t i = overlap->running.len - 1; i > at; i--)
            overlap->running.at[i] = overlap->running.at[i - 1];
        overlap->running.at[at] = (struct sd_running_step){interval->step};
    }
    int64_t *until = &overlap->running.at[at].until[interval->part];
    *until = SD_MAX(*until, interval->end);
    return true;
}

static void sort_waiting(struct sd_overlap *overlap)
{
    struct sd_busy_interval *items = overlap->waiting.at;
    size_t count = overlap->waiting.len, sorted = 1;
    while (sorted < count && items[sorted - 1].start <= items[sorted].start)
        sorted++;
    if (sorted >= count)
        return;
    struct sd_busy_interval *scratch = sd_resize(NULL, count / 2 + 1, sizeof *scratch);
    sort_by_start(items, count, scratch);
    free(scratch);
}

int sd_overlap_sweep(struct sd_overlap *overlap, int64_t watermark, sd_gap_visitor *visit,
                     void *context, struct sd_error *err)
{
    sort_waiting(overlap);
    size_t done = 0, count = overlap->waiting.len;
    for (; done < count && overlap->waiting.at[done].start < watermark; done++) {
        const struct sd_busy_interval *interval = &overlap->waiting.at[done];
        if (interval->start == interval->end)
            continue;
        if (interval->work != SD_NO_WORK && overlap->busy_until &&
            overlap->busy_until < interval->start)
            visit(context, (struct sd_interval){overlap->busy_until, interval->start},
                  interval->work);
        if (sd_sketcher_wants(&overlap->sketcher, interval->step))
            sd_sketch_work(&overlap->sketcher, interval->part,
                           (struct sd_interval){interval->start, interval->end},
                           overlap->busy_until);
        overlap->busy_until = SD_MAX(overlap->busy_until, interval->end);
        if (overlap->running.len)
            advance(overlap, interval->start);
        overlap->now = interval->start;
        /* Most work overlaps nothing, and needs no sweep. */
        int64_t next = done + 1 < count ? SD_MIN(interval[1].start, watermark) : watermark;
        if (!overlap->running.len && interval->end <= next)
            credit_alone(overlap, (struct sd_activity){interval->step, interval->part},
                         interval->end - interval->start);
        else if (!begin(overlap, interval))
            return sd_fail(err, "the work of more than %d steps runs at once", MOST_STEPS_AT_ONCE);
    }
    sd_drop_first(&overlap->waiting, done);
    if (watermark == INT64_MAX)
        advance(overlap, INT64_MAX);
    return 0;
}

void sd_overlap_free(struct sd_overlap *overlap)
{
    sd_vec_free(&overlap->waiting);
    sd_vec_free(&overlap->running);
    sd_names_free(&overlap->sets);
}
