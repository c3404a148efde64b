/* Whether two sides may be compared at all, and how their facts and settings differ. */
#ifndef SD_COMPARE_DIFF_COMPARABLE_H
#define SD_COMPARE_DIFF_COMPARABLE_H

#include "analyze/compare/diff/side.h"

struct sd_difference {
    char *name;
    char *base, *new; /* NULL where it is unset */
};

void sd_difference_free(struct sd_difference *difference);

struct sd_comparability {
    char *obstacle; /* why they are not comparable, as a clause; NULL if they are */
    SD_VEC(struct sd_difference) differences;
};

/* Whether two values of a fact are both known and differ in more than spelling. */
bool sd_facts_differ(const char *a, const char *b);

void sd_check_comparable(struct sd_side base, struct sd_side new, struct sd_comparability *result);
void sd_comparability_free(struct sd_comparability *comparability);

/*
 * Looks for a setting that `new` was launched with and `base` was not, but that the job never saw,
 * as its recordings or NCCL's log show. Returns a new clause that says so, or NULL.
 */
char *sd_find_lost_setting(struct sd_side base, struct sd_side new);

#endif
