/*
 * XLA names each HLO instruction in an NVTX range, but only if it is given an NVTX domain. Its own
 * profiler then sees no instructions, which would blind PGLE. So the Python hook must allow it.
 */
#ifndef SD_COLLECT_XLA_TITLES_H
#define SD_COLLECT_XLA_TITLES_H

#include <stdbool.h>

void sd_xla_allow_titles(void);
bool sd_xla_titles_are_allowed(void);
/* Returns a permanent copy of an instruction's title. Any other text of XLA's gives "". */
const char *sd_xla_keep_title(const char *text);

#endif
