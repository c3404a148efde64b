/* What the collector needs to live in somebody else's process without disturbing it. */
#ifndef SD_COLLECT_GUEST_H
#define SD_COLLECT_GUEST_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "formats/base/macros.h"

#define SD_EXPORT __attribute__((visibility("default")))
#define SD_MS INT64_C(1000000)

static inline void sd_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Begins every function that the job calls: its errno is put back on the way out. */
#define SD_KEEP_ERRNO                                                                              \
    const int saved_errno __attribute__((cleanup(sd_restore_errno), unused)) = errno

/* Nanoseconds of CLOCK_REALTIME, which is CUPTI's clock too. */
int64_t sd_now(void);
/* Nanoseconds of a clock that cannot be set, for deadlines. */
int64_t sd_steady_now(void);
void sd_sleep(int64_t ns);
/* Waits for a flag. False if the time ran out. */
bool sd_await(const atomic_bool *flag, int64_t ns);

/* Starts a detached thread that takes none of the job's signals. */
bool sd_start_thread(void *(*run)(void *), const char *name);

/* One line on the job's standard error. */
SD_PRINTF(1, 2) void sd_complain(const char *format, ...);

#endif
