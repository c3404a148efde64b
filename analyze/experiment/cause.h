/* Why a run died, as far as its log and its recordings tell. */
#ifndef SD_EXPERIMENT_CAUSE_H
#define SD_EXPERIMENT_CAUSE_H

#include "formats/base/text.h"
#include "formats/base/vec.h"

/*
 * Appends the arm whose turn it was, and the cause that the log in `directory` shows, if any. The
 * line itself is quoted only if the job's `command` is given and this process has the job's
 * environment, since both are needed to tell whether the line holds a secret.
 */
void sd_add_cause(struct sd_text *failure, const char *directory, char *const *command);

/* Appends the last lines of a file, but none that may hold a secret of the job's words or of ours.
 */
void sd_add_last_lines(struct sd_text *failure, const char *path, const sd_strings *words);

#endif
