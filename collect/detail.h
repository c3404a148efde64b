/* The few steps in which `record --ops` records operators, modules and every launch. */
#ifndef SD_COLLECT_DETAIL_H
#define SD_COLLECT_DETAIL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SD_DETAILED_STEPS = 3
};

/* Reads the setting. */
void sd_detail_begin(void);
bool sd_detail_is_on(void);

/*
 * A step is about to begin on the calling thread. `place` counts from the first detailed step, so
 * it is negative before that one. Call this while CUPTI is still tracing.
 */
void sd_detail_enter_step(int64_t place);
/* Ends the detailed steps early, because the job's own profiler is starting. */
void sd_detail_interrupt(void);
/* At exit: says so if they never came. */
void sd_detail_finish(void);

/*
 * `follower` is called on the thread that marks steps: with 1 as the detailed steps begin, with 0
 * as they end, and with 0 again a step later, in case it could not stop at once.
 */
void sd_detail_follow(void (*follower)(int is_on));

#endif
