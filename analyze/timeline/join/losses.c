#include "analyze/timeline/join/losses.h"

enum {
    /* Losses that are nearer than this make one gap. */
    GAP_GRAIN_NS = 1000000,
};

static int by_process_and_time(const void *left, const void *right)
{
    const struct sd_launch *a = left, *b = right;
    return a->process != b->process ? SD_ORDER(a->process, b->process) : SD_ORDER(a->at, b->at);
}

/* A call of the runtime and its call of the driver may share an id, and count as one launch. */
static void list_lost(const sd_launches *launches, sd_launches *lost)
{
    for (size_t next = 0; next < launches->len;) {
        const struct sd_launch *first = &launches->at[next];
        bool promised = false, has_work = false;
        for (; next < launches->len && launches->at[next].correlation == first->correlation &&
               launches->at[next].process == first->process;
             next++) {
            promised |= launches->at[next].promises_work;
            has_work |= launches->at[next].has_work;
        }
        if (promised && !has_work)
            sd_push(lost, *first);
    }
}

static void add_gap(sd_intervals *gaps, int64_t at)
{
    if (gaps->len && at - sd_last(gaps)->end < GAP_GRAIN_NS)
        sd_last(gaps)->end = at + 1;
    else
        sd_push(gaps, (struct sd_interval){at, at + 1});
}

int64_t sd_add_gaps_for_lost_work(struct sd_source *source, const sd_launches *launches)
{
    sd_launches lost = {0};
    list_lost(launches, &lost);
    sd_sort(&lost, by_process_and_time);
    for (size_t i = 0; i < source->tracks.len; i++) {
        struct sd_track *track = &source->tracks.at[i];
        if (track->steps_holder != i)
            continue;
        SD_EACH (launch, &lost)
            if (launch->process == track->process)
                add_gap(&track->gaps, launch->at);
    }
    int64_t count = (int64_t)lost.len;
    sd_vec_free(&lost);
    return count;
}
