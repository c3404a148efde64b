/* The window of --trace-steps: which steps are traced, as step marks or the job's log tell. */
#ifndef SD_COLLECT_WINDOW_H
#define SD_COLLECT_WINDOW_H

#include <stdbool.h>

#include "formats/wire/events.h"

enum sd_window_phase {
    SD_BEFORE_WINDOW,
    SD_INSIDE_WINDOW, /* always, if there is no window */
    SD_AFTER_WINDOW,
};

/* Reads the settings, and returns the phase in which the process starts. */
enum sd_window_phase sd_window_begin(const char *directory);

/* Whether the window still depends on the job's log, because the job does not number its steps. */
bool sd_window_needs_log(void);
/* Reads how far the log has come, and moves the window. */
void sd_window_follow_log(void);

/* Whether a better kind of step mark has been seen, which makes marks of this kind useless. */
bool sd_source_is_outranked(Sd__Pb__Step__Source source);
/*
 * A step is about to begin on the calling thread. Returns whether it is inside the window, which
 * then stays open until sd_window_release. This may take long at the window's edges.
 */
bool sd_window_enter_step(Sd__Pb__Step__Source source, int64_t number);
void sd_window_release(void);
void sd_window_step_ended(Sd__Pb__Step__Source source, int64_t number);

#endif
