/* Notes when the job logs each step, so that its lines can mark steps where nothing else does. */
#ifndef SD_LAUNCH_RECORD_STEP_WATCH_H
#define SD_LAUNCH_RECORD_STEP_WATCH_H

#include "analyze/launch/record/journal.h"
#include "analyze/launch/record/launch.h"

struct sd_step_watch;

/* With `tells_collector`, it also keeps the latest step where a collector can poll for it. */
struct sd_step_watch *sd_step_watch_open(const struct sd_place *place, const char *host,
                                         bool tells_collector);
sd_line_watcher sd_step_watch_line;
void sd_step_watch_close(struct sd_step_watch *watch);

#endif
