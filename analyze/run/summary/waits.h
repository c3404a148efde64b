/*
 * Tells waiting from transfer, with no common clock. A collective ends on all its ranks at about
 * the same time, so the rank on which it was shortest came last, and the others waited for it.
 */
#ifndef SD_RUN_SUMMARY_WAITS_H
#define SD_RUN_SUMMARY_WAITS_H

#include "analyze/run/summary/sections.h"

/* Gets every covered row of a profile's calls, with its wait or SD_UNKNOWN. */
typedef void sd_call_visitor(void *context, const struct sd_profile *profile, const int64_t *call,
                             int64_t wait_ns);

/* Matches calls across ranks, visits them profile by profile, and fills the stragglers. */
void sd_find_waits(const struct sd_coverage *coverage, sd_call_visitor *visit, void *context,
                   struct sd_summary *summary);

#endif
