/* The variables that make CUDA, NVTX, NCCL and Python load the collector. */
#ifndef SD_LAUNCH_RECORD_ATTACH_H
#define SD_LAUNCH_RECORD_ATTACH_H

#include "analyze/launch/settings/env_file.h"
#include "formats/model/facts.h"

#define SD_COLLECTOR_NAME "libstepdiff-collect.so"

/* Where the collector of this installation is, or would be, as a new string. */
char *sd_collector_path(void);

/*
 * Adds the variables that load the collector. A variable that already names another tool is left
 * to that tool, with a warning. Returns whether GPU work will be traced.
 */
bool sd_attach_collector(const sd_assignments *surroundings, sd_facts *variables,
                         sd_warnings *warnings);

/* Takes what an outer `record` or `env` attached out of this process's environment. */
void sd_detach_collector(void);

#endif
