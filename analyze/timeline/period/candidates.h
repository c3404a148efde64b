/* Proposes periods: the distances at which something recurs regularly in a sequence of kernels. */
#ifndef SD_TIMELINE_PERIOD_CANDIDATES_H
#define SD_TIMELINE_PERIOD_CANDIDATES_H

#include "analyze/timeline/period/sequence.h"

struct sd_candidate {
    size_t period;           /* the usual number of kernels from one place to the next */
    size_t regular;          /* how many of those distances are near the period */
    SD_VEC(uint32_t) places; /* in the sequence */
};

typedef SD_VEC(struct sd_candidate) sd_candidates;

static inline bool sd_is_near_period(size_t distance, size_t period)
{
    return 3 * distance >= 2 * period && 2 * distance <= 3 * period;
}

/* Finds the most regular candidate of each length, the longest first. Names are below `names`. */
void sd_find_candidates(const sd_sequence *sequence, size_t names, sd_candidates *candidates);
void sd_candidates_free(sd_candidates *candidates);

#endif
