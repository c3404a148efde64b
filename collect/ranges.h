/* The job's own NVTX ranges. One that is named like a step marks it, and the others are scopes. */
#ifndef SD_COLLECT_RANGES_H
#define SD_COLLECT_RANGES_H

#include <stdint.h>

enum sd_range_use {
    SD_RANGE_OF_JOB,
    SD_RANGE_OF_XLA,
    SD_RANGE_IGNORED,
};

/* Each domain has a stack of its own on each thread. A name may be NULL, and one of XLA's must last
 * as long as the process. */
void sd_range_push(const void *domain, enum sd_range_use use, const char *name);
void sd_range_pop(const void *domain);

/* The title of the HLO instruction that the calling thread is within, or NULL. */
const char *sd_range_hlo_title(void);

/* Such a range may end on another thread. Its handle is never 0. */
uint64_t sd_range_start(enum sd_range_use use, const char *name);
void sd_range_end(uint64_t handle);

/* A mark that is named like a step begins one, which lasts until the next. */
void sd_range_mark(const char *name);

#endif
