/* Reads a setting's value as NCCL does, and finds where that differs from what it seems to say. */
#ifndef SD_LAUNCH_SETTINGS_VALUES_H
#define SD_LAUNCH_SETTINGS_VALUES_H

#include "analyze/launch/settings/env_file.h"
#include "analyze/launch/settings/findings.h"
#include "analyze/launch/settings/variables.h"

/* `release` is 0 if unknown. */
void sd_lint_value(const struct sd_assignment *setting, const struct sd_variable *variable,
                   int release, sd_findings *findings);

#endif
