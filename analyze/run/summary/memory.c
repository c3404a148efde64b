#include "analyze/run/summary/sections.h"

static void raise_peaks(int64_t *peaks, const int64_t *others)
{
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        peaks[figure] = SD_MAX(peaks[figure], others[figure]);
}

static bool any_known(const int64_t *peaks)
{
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        if (peaks[figure] != SD_UNKNOWN)
            return true;
    return false;
}

static void add_step(struct sd_memory *memory, struct sd_names *steps, int64_t number,
                     const struct sd_step_totals *totals)
{
    uint32_t place = sd_names_add(steps, &number, sizeof number);
    if (place == memory->by_step.len) {
        struct sd_step_memory *step = sd_append(&memory->by_step);
        step->step = number;
        memcpy(step->peak_bytes, totals->peak_bytes, sizeof step->peak_bytes);
    }
    raise_peaks(memory->by_step.at[place].peak_bytes, totals->peak_bytes);
}

static void add_rank(struct sd_memory *memory, int64_t number, const struct sd_step_totals *totals)
{
    if (!memory->by_rank.len || sd_last(&memory->by_rank)->rank != number) {
        struct sd_rank_memory *rank = sd_append(&memory->by_rank);
        rank->rank = number;
        memcpy(rank->peak_bytes, totals->peak_bytes, sizeof rank->peak_bytes);
    }
    raise_peaks(sd_last(&memory->by_rank)->peak_bytes, totals->peak_bytes);
}

static void challenge_peaks(struct sd_memory *memory, int64_t rank,
                            const struct sd_profile *profile, const struct sd_step_totals *totals)
{
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        struct sd_memory_peak *peak = &memory->peaks[figure];
        if (totals->peak_bytes[figure] <= peak->bytes)
            continue;
        peak->bytes = totals->peak_bytes[figure];
        peak->rank = rank;
        peak->step = profile->steps->at[totals->step].number;
        peak->live.len = 0;
        SD_EACH (blocks, &profile->live)
            if (blocks->figure == figure)
                sd_push(&peak->live, *blocks);
    }
}

static void add_profile(struct sd_memory *memory, struct sd_names *steps, int64_t rank,
                        const struct sd_profile *profile)
{
    memory->limit_bytes = SD_MAX(memory->limit_bytes, profile->memory_limit);
    /* The time outside the steps is visited last, so that a tie for the peak names a step. */
    size_t count = profile->totals.len, first = count && profile->totals.at->step == SD_NO_STEP;
    for (size_t i = first; i < first + count; i++) {
        const struct sd_step_totals *totals = &profile->totals.at[i % count];
        int64_t number = profile->steps->at[totals->step].number;
        if (!any_known(totals->peak_bytes))
            continue;
        challenge_peaks(memory, rank, profile, totals);
        add_rank(memory, rank, totals);
        if (number != SD_UNKNOWN)
            add_step(memory, steps, number, totals);
    }
}

static int by_step(const void *left, const void *right)
{
    const struct sd_step_memory *a = left, *b = right;
    return SD_ORDER(a->step, b->step);
}

void sd_sum_memory(const struct sd_run *run, struct sd_memory *memory)
{
    *memory = (struct sd_memory){.limit_bytes = SD_UNKNOWN, .peak_rank = SD_UNKNOWN};
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        memory->peaks[figure] = (struct sd_memory_peak){SD_UNKNOWN, SD_UNKNOWN, SD_UNKNOWN};
    struct sd_names steps = {0};
    SD_EACH (rank, &run->ranks)
        for (size_t i = rank->first; i < rank->first + rank->count; i++)
            add_profile(memory, &steps, rank->number, &run->profiles.at[i]);
    sd_names_free(&steps);
    sd_sort(&memory->by_step, by_step);

    for (int figure = SD_MEMORY_FIGURES - 1; figure >= 0; figure--) {
        struct sd_memory_peak *peak = &memory->peaks[figure];
        if (peak->bytes != SD_UNKNOWN)
            memory->peak_rank = peak->rank;
        else if (run->log.peak_bytes[figure] > 0)
            peak->bytes = run->log.peak_bytes[figure];
    }
    if (memory->limit_bytes == SD_UNKNOWN && run->log.limit_bytes > 0)
        memory->limit_bytes = run->log.limit_bytes;
}
