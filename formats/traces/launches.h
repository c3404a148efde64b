/* What the launches of a profiler's trace say before they go to the join. */
#ifndef SD_TRACES_LAUNCHES_H
#define SD_TRACES_LAUNCHES_H

#include "formats/traces/events.h"

/* Gives each lane that has no process the one whose launches match its work. */
void sd_find_lane_processes(struct sd_events *events);

/* Takes back the promise of launches that were captured into a graph, or whose work is untimed. */
void sd_excuse_launches(struct sd_events *events);

#endif
