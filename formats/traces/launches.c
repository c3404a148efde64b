#include "formats/traces/launches.h"

enum {
    SAMPLES_PER_LANE = 64,
    /* Losses nearer than this make one gap. */
    GAP_GRAIN_NS = 1000000,
};

static inline int by_id(const void *left, const void *right)
{
    const struct sd_launch *a = left, *b = right;
    if (a->correlation != b->correlation)
        return SD_ORDER(a->correlation, b->correlation);
    return a->process != b->process ? SD_ORDER(a->process, b->process) : SD_ORDER(a->at, b->at);
}

static int by_time(const void *left, const void *right)
{
    const struct sd_launch *a = left, *b = right;
    return a->process != b->process ? SD_ORDER(a->process, b->process) : SD_ORDER(a->at, b->at);
}

static void sort_launches(struct sd_events *events)
{
    if (events->launches_are_sorted)
        return;
    events->launches_are_sorted = true;
    for (size_t i = 1; i < events->launches.len; i++) {
        if (by_id(&events->launches.at[i - 1], &events->launches.at[i]) > 0) {
            sd_sort(&events->launches, by_id);
            return;
        }
    }
}

/* The index of the first launch that sorts after `key`. */
static size_t first_after(struct sd_events *events, struct sd_launch key)
{
    sort_launches(events);
    size_t low = 0;
    for (size_t count = events->launches.len; count > 0;) {
        size_t half = count / 2;
        bool later = by_id(&events->launches.at[low + half], &key) > 0;
        low = later ? low : low + half + 1;
        count = later ? half : count - half - 1;
    }
    return low;
}

static bool share_id(const struct sd_launch *a, const struct sd_launch *b)
{
    return a->correlation == b->correlation && a->process == b->process;
}

struct sd_launch *sd_launch_of(struct sd_events *events, uint32_t process, uint32_t correlation,
                               int64_t start)
{
    struct sd_launch key = {start, correlation, process};
    size_t next = first_after(events, key);
    struct sd_launch *launches = events->launches.at;
    if (next > 0 && share_id(&launches[next - 1], &key))
        return &launches[next - 1];
    /* The GPU's clock can be a little behind the host's. */
    return next < events->launches.len && share_id(&launches[next], &key) ? &launches[next] : NULL;
}

struct candidate {
    uint32_t lane; /* plus one: whose votes these are */
    uint32_t votes;
    bool taken;
};

static bool is_likelier(const struct candidate *all, uint32_t a, uint32_t b)
{
    if (b == SD_NO_ID || all[a].votes != all[b].votes)
        return b == SD_NO_ID || all[a].votes > all[b].votes;
    /* Merged ranks may have the very same ids. They then pair off in the order of the file. */
    return all[a].taken != all[b].taken ? all[b].taken : a < b;
}

static uint32_t elect_process(struct sd_events *events, uint32_t lane, struct candidate *all)
{
    const struct sd_track *track = &events->lanes.at[lane].track;
    uint32_t best = SD_NO_ID;
    for (size_t i = 0; i < track->work.len; i += track->work.len / SAMPLES_PER_LANE + 1) {
        struct sd_launch key = {-1, track->work.at[i].call};
        size_t first = first_after(events, key);
        for (size_t n = first; n < SD_MIN(events->launches.len, first + SD_MOST_LANES); n++) {
            const struct sd_launch *launch = &events->launches.at[n];
            if (launch->correlation != key.correlation)
                break;
            struct candidate *candidate = &all[launch->process];
            if (candidate->lane != lane + 1)
                *candidate = (struct candidate){lane + 1, 0, candidate->taken};
            candidate->votes += n == first || launch[-1].process != launch->process;
            if (is_likelier(all, launch->process, best))
                best = launch->process;
        }
    }
    return best;
}

void sd_find_lane_processes(struct sd_events *events)
{
    struct candidate *all = sd_alloc(sd_names_count(&events->process_ids), sizeof *all);
    uint32_t usual = events->steps.len ? events->threads.at[events->steps.at[0].thread].process : 0;
    for (uint32_t i = 0; i < events->lanes.len; i++) {
        struct sd_trace_lane *lane = &events->lanes.at[i];
        if (lane->key.process != SD_NO_ID)
            continue;
        uint32_t elected = elect_process(events, i, all);
        if (elected != SD_NO_ID)
            all[elected].taken = true;
        lane->key.process = elected == SD_NO_ID ? usual : elected;
    }
    free(all);
}

static int by_number(const void *a, const void *b)
{
    return SD_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool was_unfinished(const struct sd_events *events, uint32_t correlation)
{
    return events->unfinished.len && bsearch(&correlation, events->unfinished.at,
                                             events->unfinished.len, sizeof correlation, by_number);
}

/* Leaves only the launches whose work is missing. A runtime and a driver call may share an id. */
static void keep_unfulfilled(struct sd_events *events)
{
    sort_launches(events);
    sd_sort(&events->unfinished, by_number);
    struct sd_launch *launches = events->launches.at;
    size_t kept = 0;
    for (size_t first = 0, next = 0; first < events->launches.len; first = next) {
        bool promised = false, fulfilled = false;
        for (; next < events->launches.len && share_id(&launches[first], &launches[next]); next++) {
            promised |= launches[next].promises_work;
            fulfilled |= launches[next].has_work;
        }
        if (promised && !fulfilled && !was_unfinished(events, launches[first].correlation))
            launches[kept++] = launches[first];
    }
    events->launches.len = kept;
}

static void add_loss(sd_losses *losses, const struct sd_launch *launch)
{
    struct sd_loss *last = losses->len ? sd_last(losses) : NULL;
    if (last && last->process == launch->process && launch->at - last->gap.end < GAP_GRAIN_NS)
        last->gap.end = launch->at + 1;
    else
        sd_push(losses, (struct sd_loss){{launch->at, launch->at + 1}, launch->process});
}

int64_t sd_find_lost_launches(struct sd_events *events, sd_losses *losses)
{
    keep_unfulfilled(events);
    sd_sort(&events->launches, by_time);
    sd_sort(&events->captures, by_time);
    int64_t count = 0;
    size_t passed = 0;
    SD_EACH (launch, &events->launches) {
        while (passed < events->captures.len && by_time(&events->captures.at[passed], launch) <= 0)
            passed++;
        /* A launch that is captured into a graph runs nothing. */
        const struct sd_launch *turn = passed ? &events->captures.at[passed - 1] : NULL;
        if (turn && turn->process == launch->process && !turn->promises_work)
            continue;
        add_loss(losses, launch);
        count++;
    }
    sd_vec_free(&events->launches);
    return count;
}
