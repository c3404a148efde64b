/* One side of a comparison: a run, or all the runs of an arm. */
#ifndef SD_COMPARE_DIFF_SIDE_H
#define SD_COMPARE_DIFF_SIDE_H

#include "formats/model/summary.h"

struct sd_side {
    const struct sd_summary *const *runs;
    size_t count;
};

/* The value in the first run that has the fact, or NULL. */
const char *sd_side_fact(struct sd_side side, const char *name);
bool sd_side_has_gpu_work(struct sd_side side);

#endif
