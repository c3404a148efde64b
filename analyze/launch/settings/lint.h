/* Finds NCCL settings that do not do what they seem to. NCCL itself says nothing of them. */
#ifndef SD_LAUNCH_SETTINGS_LINT_H
#define SD_LAUNCH_SETTINGS_LINT_H

#include "analyze/launch/settings/env_file.h"
#include "analyze/launch/settings/findings.h"
#include "analyze/launch/settings/libraries.h"
#include "formats/model/facts.h"

/*
 * Checks the variables that are meant for NCCL, even if in the wrong case or with a typo in the
 * prefix, and returns how many there are.
 */
size_t sd_lint_settings(const sd_assignments *settings, const struct sd_nccl *nccl,
                        sd_findings *findings);

/*
 * Warns of each setting among `facts` that NCCL ignores, misreads or cannot use; the fact
 * SD_FACT_NCCL, if present, says which release. Messages start with "CONTEXT: " unless it is NULL.
 */
void sd_warn_of_settings(const sd_facts *facts, const char *context, sd_warnings *warnings);

/* Likewise, for the libnccl that a job started here would load. */
void sd_warn_of_surroundings(const sd_assignments *settings, sd_warnings *warnings);

#endif
