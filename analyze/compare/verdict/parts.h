/* Which of the files given for an arm are not runs of their own, but parts of one. */
#ifndef SD_COMPARE_VERDICT_PARTS_H
#define SD_COMPARE_VERDICT_PARTS_H

#include "analyze/run/summary/summary.h"

typedef SD_VEC(struct sd_run *) sd_parts;

/* A part that joins another is left zeroed, and taken off the list. */
int sd_join_parts(sd_parts *parts, struct sd_error *err);

#endif
