/* The option --by, which summary, diff and verdict share. */
#ifndef SD_CLI_BY_H
#define SD_CLI_BY_H

#include "analyze/cli/options.h"

extern const struct sd_option sd_by_options[]; /* struct sd_read_options */

#endif
