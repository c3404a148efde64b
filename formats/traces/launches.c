#include "formats/traces/launches.h"

#include "formats/model/lookup.h"

enum {
    SAMPLES_PER_LANE = 64,
};

typedef SD_VEC(int64_t) id_list;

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

static uint32_t elect_process(const sd_launches *launches, uint32_t lane, const id_list *ids,
                              struct candidate *all)
{
    uint32_t best = SD_NO_ID;
    SD_EACH (id, ids) {
        size_t first = sd_launch_from(launches, *id, 0);
        for (size_t n = first; n < SD_MIN(launches->len, first + SD_MOST_LANES); n++) {
            const struct sd_launch *launch = &launches->at[n];
            if (launch->correlation != *id)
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

/* Returns, for each lane, the ids of some evenly spaced pieces of its work. */
static id_list *sample_ids(const struct sd_events *events)
{
    id_list *samples = sd_alloc(events->lanes.len, sizeof *samples);
    struct {
        size_t all, to_skip;
    } *counts = sd_alloc(events->lanes.len, sizeof *counts);
    SD_EACH (work, &events->batch.work)
        counts[work->track].all++;
    SD_EACH (work, &events->batch.work) {
        if (counts[work->track].to_skip-- > 0)
            continue;
        sd_push(&samples[work->track], work->correlation);
        counts[work->track].to_skip = counts[work->track].all / SAMPLES_PER_LANE;
    }
    free(counts);
    return samples;
}

void sd_find_lane_processes(struct sd_events *events)
{
    sd_launches_sort(&events->batch.launches);
    id_list *samples = sample_ids(events);
    struct candidate *all = sd_alloc(sd_names_count(&events->process_ids), sizeof *all);
    uint32_t usual = events->steps.len ? events->threads.at[events->steps.at[0].thread].process : 0;
    for (uint32_t i = 0; i < events->lanes.len; i++) {
        struct sd_trace_lane *lane = &events->lanes.at[i];
        if (lane->key.process == SD_NO_ID) {
            uint32_t elected = elect_process(&events->batch.launches, i, &samples[i], all);
            if (elected != SD_NO_ID)
                all[elected].taken = true;
            lane->key.process = elected == SD_NO_ID ? usual : elected;
        }
        sd_vec_free(&samples[i]);
    }
    free(samples);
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

static int by_time(const void *left, const void *right)
{
    const struct sd_launch *a = left, *b = right;
    return a->process != b->process ? SD_ORDER(a->process, b->process) : SD_ORDER(a->at, b->at);
}

static bool was_captured(const sd_launches *captures, const struct sd_launch *launch)
{
    size_t low = 0, high = captures->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_time(&captures->at[middle], launch) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct sd_launch *latest = low ? &captures->at[low - 1] : NULL;
    return latest && latest->process == launch->process && !latest->promises_work;
}

void sd_excuse_launches(struct sd_events *events)
{
    sd_sort(&events->unfinished, by_number);
    sd_sort(&events->captures, by_time);
    SD_EACH (launch, &events->batch.launches)
        if (was_unfinished(events, (uint32_t)launch->correlation) ||
            was_captured(&events->captures, launch))
            launch->promises_work = false;
}
