/* CUPTI's activity tracing: switching it on and off, fetching its records, and detaching it. */
#ifndef SD_COLLECT_ACTIVITY_H
#define SD_COLLECT_ACTIVITY_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* What is recorded besides kernels and copies. */
struct sd_extras {
    bool memsets;
    bool allocations; /* their sum means something only from the start */
};

/* One thread at a time may call the functions of this group. */

/* Late is after the driver has started. Returns NULL, or CUPTI's name for what went wrong. */
const char *sd_activity_start(bool is_late, struct sd_extras extras);
/* While tracing: records the time of every launch, or again of only a few. */
void sd_activity_record_every_launch(bool every);
/* Stops recording, now or at a later poll. CUPTI stays attached, and keeps a part of its cost. */
void sd_activity_stop(void);
/*
 * Waits for the GPU's work, then stops recording and detaches CUPTI, which ends its cost. Where
 * that is not safe, it only stops, and returns the reason as the end of a sentence.
 */
const char *sd_activity_detach(void);
/* Before another profiler starts: waits a little for running work, then takes every buffer back. */
void sd_activity_hand_over(void);
/* Fetches the records that are finished. Call this about twice a second. */
void sd_activity_poll(void);
/* At exit: fetches all records, the unfinished ones without times. Makes no call of CUDA. */
void sd_activity_finish(void);

/* Any thread may call these. */

bool sd_activity_is_on(void);
/* Makes a recorded call of CUDA, the tick, which ties a correlation id to this instant. */
void sd_activity_tick(void);
/* Must be told of any other call that attaches CUPTI. */
void sd_activity_note_attached(void);
/* CUPTI's number for a graph, or 0. Asking for it attaches CUPTI. */
uint32_t sd_activity_graph_id(CUgraph graph);

#endif
