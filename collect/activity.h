/*
 * CUPTI's activity tracing, switched on and off. It never subscribes to callbacks: there is one
 * such slot, and JAX crashes if it is taken.
 */
#ifndef SD_COLLECT_ACTIVITY_H
#define SD_COLLECT_ACTIVITY_H

#include <stdbool.h>
#include <stdint.h>

/* What is recorded besides kernels and copies. */
struct sd_extras {
    bool memsets;
    bool allocations; /* their sum means something only from the start */
};

/* One thread at a time may call these four. */

/* Late is after the driver has started. Returns NULL, or CUPTI's name for what went wrong. */
const char *sd_activity_start(bool is_late, struct sd_extras extras);
void sd_activity_stop(void);
/* Fetches the records that are finished; with `all`, the unfinished ones too, without times. */
void sd_activity_flush(bool all);
/* Waits a little for running work, then takes every buffer back. */
void sd_activity_drain(void);

bool sd_activity_is_on(void);
bool sd_activity_holds_buffers(void);
/* Makes a recorded call of CUDA, which ties a correlation id to this instant. */
void sd_activity_tick(void);
/* The time of the latest recorded call that has come back. */
int64_t sd_activity_heard(void);
/* The calling thread, as CUPTI's records name it. */
uint32_t sd_activity_thread(void);

#endif
