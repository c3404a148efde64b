/* Lines of no known format, as a training loop of the user's own prints them. */
#ifndef SD_LOGS_PLAIN_H
#define SD_LOGS_PLAIN_H

#include "formats/logs/scan.h"

/* Takes "step 12", "Iter: 12" or the like off the front of a text. */
bool sd_take_named_step(struct sd_slice *text, int64_t *step);
/* Logs the training loss that a line gives, if any, for the current step. */
void sd_scan_plain_loss(struct sd_scan *scan, struct sd_slice line);
/* Suggests a --pattern for the duration in a line, as a new string; or NULL if it has none. */
char *sd_suggest_pattern(struct sd_slice line);

#endif
