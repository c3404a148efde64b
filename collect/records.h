/* CUPTI's activity records as events. */
#ifndef SD_COLLECT_RECORDS_H
#define SD_COLLECT_RECORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "formats/wire/events.h"

/*
 * Emits the records of a buffer that CUPTI has held since `lent_at`. Returns the time of the
 * buffer's latest call of CUDA, or 0.
 */
int64_t sd_emit_records(uint8_t *buffer, size_t len, int64_t lent_at);
/* Emits a call of CUDA that came through a callback instead of a buffer. */
void sd_emit_launch(struct sd_launch_event launch);
/* Correlation ids start again once CUPTI has been detached. Those in the recording go on rising. */
void sd_records_expect_restart(void);
/* Whether any GPU work has been emitted since the last such restart. */
bool sd_records_had_work(void);

#endif
