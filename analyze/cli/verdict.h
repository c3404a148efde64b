/* What the commands that give a verdict share. */
#ifndef SD_CLI_VERDICT_H
#define SD_CLI_VERDICT_H

#include "analyze/cli/options.h"

extern const struct sd_option sd_criteria_options[]; /* struct sd_criteria */
extern const struct sd_option sd_gate_options[];     /* unsigned, for sd_verdict_has_result */

#endif
