/* Compares the sides' telemetry. */
#ifndef SD_COMPARE_DIFF_CLOCKS_H
#define SD_COMPARE_DIFF_CLOCKS_H

#include "analyze/compare/diff/diff.h"

/* Fills in `diff->telemetry`, and warns if the sides ran at different clocks. */
void sd_diff_clocks(struct sd_side base, struct sd_side new, struct sd_diff *diff);

#endif
