/* Strings that last as long as the process, one copy of each, in bounded memory. */
#ifndef SD_COLLECT_KEEP_H
#define SD_COLLECT_KEEP_H

/* Returns a permanent copy, or NULL for NULL. When the pool is full, returns a placeholder. */
const char *sd_keep(const char *text);

/* Likewise for the job's own labels, which may be countless and must leave room for kernels. */
const char *sd_keep_label(const char *text);

/* For fork handlers. */
void sd_keep_lock(void);
void sd_keep_unlock(void);

#endif
