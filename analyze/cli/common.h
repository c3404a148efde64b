/* Options that several commands share. */
#ifndef SD_CLI_COMMON_H
#define SD_CLI_COMMON_H

#include "analyze/cli/options.h"

struct sd_destination;

extern const struct sd_option sd_reading_options[];     /* struct sd_read_options */
extern const struct sd_option sd_scoring_options[];     /* struct sd_scoring */
extern const struct sd_option sd_expect_options[];      /* sd_expectations */
extern const struct sd_option sd_destination_options[]; /* struct sd_destination */

/* Prints a line for each on standard error. */
void sd_print_warnings(const sd_warnings *warnings);
/* Likewise, unless the report that follows on standard output will show them. */
void sd_print_report_warnings(const sd_warnings *warnings, const struct sd_destination *to);

#endif
