#include "analyze/run/summary/inferred.h"

#include "analyze/run/summary/coverage.h"

static int64_t count_inferred(const struct sd_run *run, const struct sd_rank *rank)
{
    int64_t count = 0;
    for (size_t i = rank->first; i < rank->first + rank->count; i++)
        SD_EACH (step, run->profiles.at[i].steps)
            count += sd_is_step(step);
    return count;
}

bool sd_has_inferred_steps(const struct sd_run *run)
{
    SD_EACH (profile, &run->profiles)
        if (profile->steps->len > 1 && !profile->steps->are_inferred)
            return false;
    int64_t fewest = INT64_MAX, most = 0;
    SD_EACH (rank, &run->ranks) {
        if (!rank->has_work)
            continue;
        int64_t count = count_inferred(run, rank);
        fewest = SD_MIN(fewest, count);
        most = SD_MAX(most, count);
    }
    /* The ranks of one loop differ only by the steps that the ends of their traces cut. */
    return !run->log.series.len && most && fewest && most - fewest <= 1 + most / 10;
}

static void number_steps(struct sd_run *run, const struct sd_rank *rank, int64_t next)
{
    for (size_t i = rank->first; i < rank->first + rank->count; i++)
        SD_EACH (step, run->profiles.at[i].steps)
            step->number = sd_is_step(step) ? next++ : SD_UNKNOWN;
}

void sd_number_inferred_steps(struct sd_run *run)
{
    int64_t most = 0;
    bool end_together = !run->is_window;
    SD_EACH (rank, &run->ranks)
        most = SD_MAX(most, count_inferred(run, rank));
    for (size_t i = 0; i < run->profiles.len; i++)
        end_together &= !run->profiles.at[i].lost;
    SD_EACH (rank, &run->ranks) {
        int64_t next = end_together ? most - count_inferred(run, rank) : 0;
        number_steps(run, rank, next);
    }
}

void sd_forget_inferred_steps(struct sd_run *run)
{
    SD_EACH (profile, &run->profiles)
        for (size_t i = 0; profile->steps->are_inferred && i < profile->steps->len; i++)
            profile->steps->at[i].number = SD_UNKNOWN;
}
