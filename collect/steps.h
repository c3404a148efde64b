/* Step marks, from whatever source the job offers. Each thread counts its own unnumbered steps. */
#ifndef SD_COLLECT_STEPS_H
#define SD_COLLECT_STEPS_H

#include "formats/wire/events.h"
#include "formats/wire/range_names.h"

/* Notes when the process began, which is also the beginning of its first step. */
void sd_steps_begin(void);

/* Begins a step and closes the calling thread's previous one. Returns a token, which is never 0. */
uint64_t sd_step_open(Sd__Pb__Step__Source source, int64_t number);
/* Closes that step from any thread, if it is still open. */
void sd_step_close(uint64_t token);
/* The token of the step that the calling thread opened last, or 0. */
uint64_t sd_step_token(void);

/* Marks a step that has just ended, and began where the one before it ended. */
void sd_step_end(Sd__Pb__Step__Source source, int64_t number);

#endif
