/*
 * Keeps the job's output as its log, with the lines of its two streams whole. A thread of its own
 * does the writing, so that a slow or full disk ends the log rather than holding up the job.
 */
#ifndef SD_LAUNCH_RECORD_JOURNAL_H
#define SD_LAUNCH_RECORD_JOURNAL_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "formats/base/error.h"
#include "formats/base/text.h"

/* Sees each line, on the journal's thread, with the CLOCK_REALTIME at which its end arrived. */
typedef void sd_line_watcher(void *context, struct sd_slice line, int64_t arrived);

struct sd_journal;

/* `watch` may be NULL. A failure shows when the journal is closed. */
struct sd_journal *sd_journal_open(const char *path, sd_line_watcher *watch, void *context);
/* `stream` is 0 or 1. Any thread may call this. */
void sd_journal_add(struct sd_journal *journal, size_t stream, struct sd_slice bytes);
/* Fails with the cause if the log stops early. */
int sd_journal_close(struct sd_journal *journal, struct sd_error *err);

/* Starts a thread that takes no signals, with a small stack whatever `ulimit -s` the job needs. */
bool sd_start_relay_thread(pthread_t *thread, void *(*run)(void *), void *argument);
int64_t sd_clock_ns(clockid_t clock);
/* Waits as long as the descriptor needs, even a non-blocking one. Sets errno on failure. */
int sd_write_fully(int fd, struct sd_slice bytes);

#endif
