/* What a check found. */
#ifndef SD_LAUNCH_SETTINGS_FINDINGS_H
#define SD_LAUNCH_SETTINGS_FINDINGS_H

#include "formats/base/vec.h"

enum sd_level {
    SD_ERROR,
    SD_WARNING,
    SD_NOTE,
    SD_LEVELS
};

/* "error", "warning" or "note". */
const char *sd_level_name(enum sd_level level);

struct sd_finding {
    char *variable; /* NULL for a finding about the machine */
    enum sd_level level;
    const char *code; /* a literal, stable and listed in the manual */
    char *message;    /* whole in itself: it names the variable */
    char *place;      /* "FILE:LINE" of the setting, or NULL */
};

typedef SD_VEC(struct sd_finding) sd_findings;

SD_PRINTF(5, 6)
void sd_find(sd_findings *findings, const char *variable, enum sd_level level, const char *code,
             const char *format, ...);
size_t sd_findings_count(const sd_findings *findings, enum sd_level level);
void sd_findings_free(sd_findings *findings);

#endif
