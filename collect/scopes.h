/* What the job's threads are doing, recorded while its GPU work is traced. */
#ifndef SD_COLLECT_SCOPES_H
#define SD_COLLECT_SCOPES_H

#include "formats/wire/events.h"

/* Returns the scope's id, or 0 if it is not recorded. The name is copied. */
uint32_t sd_scope_begin(Sd__Pb__Scope__Kind kind, const char *name);
/* Begins an NVTX range of the job, which may be one of PyTorch's operators. */
uint32_t sd_scope_begin_range(const char *label);
/* Begins an HLO instruction. Its title must last as long as the process. */
uint32_t sd_scope_begin_hlo(const char *title);
/* From any thread. An id of 0 is ignored. */
void sd_scope_end(uint32_t id);

#endif
