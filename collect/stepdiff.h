/*
 * What a job may tell the collector. The Python hook calls these. Other programs link with
 * -lstepdiff-collect, or find them with dlopen(getenv("STEPDIFF_LIBRARY")) so as not to depend on
 * stepdiff. They do nothing in a process that is not being recorded.
 */
#ifndef STEPDIFF_H
#define STEPDIFF_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A step has just ended. With a negative number, steps are counted. */
void stepdiff_step(int64_t number);
/* Likewise, as seen from an optimizer; any other kind of step mark takes precedence. */
void stepdiff_optimizer_step(void);
/* Around a step, on one thread. */
void stepdiff_step_begin(int64_t number);
void stepdiff_step_end(void);

/*
 * Under `stepdiff sweep --in-run`, the name of the arm for the step that is running or about to
 * run; otherwise "control". The string lasts as long as the process. See stepdiff-in-run(7).
 */
const char *stepdiff_arm(void);

/* The peaks so far of a framework's allocator; a negative one is unknown. */
void stepdiff_allocator_peak(int device, int64_t in_use, int64_t reserved);
/* This process's place among the job's. */
void stepdiff_rank(int rank, int processes);

/* Around the job's own use of CUPTI. */
void stepdiff_yield(void);
void stepdiff_resume(void);

/* Whether this process has a recording in progress. A forked child of a CUDA process has none. */
int stepdiff_is_recording(void);
/* Writes the end of the recording. Call this before _exit, which skips the handler that does so. */
void stepdiff_finish(void);

#ifdef __cplusplus
}
#endif

#endif
