/* The buffers that the collector lends to CUPTI, which fills them with activity records. */
#ifndef SD_COLLECT_BUFFERS_H
#define SD_COLLECT_BUFFERS_H

#include <stdint.h>

#include "collect/cupti_library.h"

/* Makes the collector CUPTI's client. */
CUptiResult sd_buffers_register(void);
/* After another profiler has run: it owns the buffers that CUPTI held, and may have freed them. */
void sd_buffers_forget_lent(void);
/* Writes a gap for the records that CUPTI has dropped since the last call. */
void sd_buffers_count_drops(void);

/* When the oldest buffer that CUPTI still holds was lent, or 0 if CUPTI holds none. */
int64_t sd_buffers_lent_since(void);
/* The time of the latest recorded call of CUDA in the buffers that have come back. */
int64_t sd_buffers_latest_call(void);

#endif
