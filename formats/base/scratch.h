/* Temporary files and directories, under TMPDIR or else /tmp. */
#ifndef SD_BASE_SCRATCH_H
#define SD_BASE_SCRATCH_H

#include "formats/base/error.h"

/* Opens a file that has no name and vanishes when it is closed. Returns -1 if that fails. */
int sd_scratch_file(void);
/* Makes a private directory, which the caller removes. Returns NULL if that fails. */
char *sd_scratch_directory(struct sd_error *err);

#endif
