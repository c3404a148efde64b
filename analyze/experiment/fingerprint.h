/* What the ledger keeps of a job and of an arm, to notice when a resumed sweep changes them. */
#ifndef SD_EXPERIMENT_FINGERPRINT_H
#define SD_EXPERIMENT_FINGERPRINT_H

#include "analyze/experiment/plan.h"

uint32_t sd_checksum(const char *text);

/* The caller frees the text of each. */
struct sd_fingerprint sd_fingerprint_of(const sd_changes *changes, const sd_strings *words);
struct sd_fingerprint sd_fingerprint_of_arm(const struct sd_planned_arm *arm);
struct sd_fingerprint sd_fingerprint_of_job(const struct sd_plan *plan, const sd_changes *changes);

#endif
