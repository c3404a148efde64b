/*
 * The way to the file: a bounded queue, and a thread that encodes and writes it. Nothing here
 * waits for the disk, but for a few seconds at exit. What does not fit is counted as dropped.
 */
#ifndef SD_COLLECT_QUEUE_H
#define SD_COLLECT_QUEUE_H

#include <stdbool.h>

#include "formats/wire/events.h"

/* False if there is nowhere to record, or no memory. */
bool sd_queue_open(const char *directory);
void sd_emit_all(const struct sd_event *events, size_t count);
void sd_emit_fact(const char *name, const char *value);
void sd_emit_number(const char *name, long long value);
void sd_emit_gap(Sd__Pb__Gap__Cause cause, int64_t begin, int64_t end, uint64_t records);
void sd_emit_memory(Sd__Pb__Memory__Kind kind, uint32_t device, int64_t bytes);
/* Facts alone make no file, as most processes of a job do no GPU work. This makes one anyway. */
void sd_queue_force_file(void);
void sd_queue_close(void);

static inline void sd_emit(struct sd_event event)
{
    sd_emit_all(&event, 1);
}

/* In the child of a fork, which has the queue but not the thread. */
void sd_queue_forget(void);

#endif
