/* The warnings of a run's files, gathered so that a thousand ranks do not give a thousand lines. */
#ifndef SD_RUN_REMARKS_H
#define SD_RUN_REMARKS_H

#include "analyze/run/listing.h"

/* Adds the warnings of all files. A message names its file, but not the run. */
void sd_gather_remarks(const struct sd_listing *listing, sd_warnings *warnings);
/* Adds only the warnings about files that look like traces but could not be read. */
void sd_list_left_out(const struct sd_listing *listing, sd_warnings *warnings);

#endif
