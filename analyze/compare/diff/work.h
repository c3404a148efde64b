/* The part of a diff that comes from traces: parts, collectives and kernels. */
#ifndef SD_COMPARE_DIFF_WORK_H
#define SD_COMPARE_DIFF_WORK_H

#include "analyze/compare/diff/diff.h"

/* Fills in the GPU figures of a diff. Both sides must have GPU work. */
void sd_diff_work(struct sd_side base, struct sd_side new, struct sd_diff *diff);

/* Rounds to the nearest integer. NAN gives 0. */
int64_t sd_whole_ns(double ns);

#endif
