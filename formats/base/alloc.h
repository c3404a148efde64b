/*
 * Memory for the offline tools. None of these functions returns NULL: when memory runs out, the
 * program ends with status 2. The collector must never end a job, so it does not link them.
 */
#ifndef SD_BASE_ALLOC_H
#define SD_BASE_ALLOC_H

#include <stddef.h>

#include "formats/base/macros.h"

/* Ends the program, for a library that reports a failed allocation of its own. */
_Noreturn void sd_out_of_memory(void);
/* Allocates `count` zeroed items. */
__attribute__((returns_nonnull)) void *sd_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *sd_resize(void *memory, size_t count, size_t size);
/* Returns a copy of `text`, or NULL for NULL. */
char *sd_strdup(const char *text);

#endif
