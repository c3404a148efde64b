/*
 * Passes the job's output on, unchanged and at once, and hands a copy to the journal. Each stream
 * has a thread, so that a reader who stalls one does not stall the other.
 */
#ifndef SD_LAUNCH_RECORD_RELAY_H
#define SD_LAUNCH_RECORD_RELAY_H

#include "analyze/launch/record/journal.h"

struct sd_relay;

/* Fills `job_ends` with the descriptors that the job gets as standard output and error. */
struct sd_relay *sd_relay_open(bool quiet, int job_ends[2], struct sd_error *err);
/* False if there is no thread to be had. The job must then not be given `job_ends`. */
bool sd_relay_start(struct sd_relay *relay, struct sd_journal *journal);
/* Once the job has ended: delivers what is left. */
void sd_relay_drain(struct sd_relay *relay);
/*
 * Programs that outlive the job can go on writing. A background process passes their output on, and
 * appends it to the file `log` unless that is NULL.
 */
void sd_relay_close(struct sd_relay *relay, const char *log);

#endif
