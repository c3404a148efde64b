/* Options that `record` and `env` share. */
#ifndef SD_CLI_RECORD_H
#define SD_CLI_RECORD_H

#include "analyze/cli/options.h"

extern const struct sd_option sd_recording_options[]; /* struct sd_record_options */

#endif
