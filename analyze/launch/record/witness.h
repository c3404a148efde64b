/*
 * A signal that is sent to the process group, or to every process of a Slurm step, reaches the job
 * by itself and must not be passed on as well. The receiver cannot tell how a signal was addressed.
 * So an idle process, the witness, stays beside the job: what it receives, the job has received.
 */
#ifndef SD_LAUNCH_RECORD_WITNESS_H
#define SD_LAUNCH_RECORD_WITNESS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct sd_witness {
    pid_t pid; /* -1 if it could not be started, in which case it sees nothing */
    int reports;
    int64_t seen_at[NSIG]; /* when each signal last arrived, until it has been asked about */
};

/* The caller must have blocked `signals`. */
void sd_witness_start(struct sd_witness *witness, const sigset_t *signals);
/* Whether the witness also got a signal that has just arrived. It may wait 50 ms for the answer. */
bool sd_witness_saw(struct sd_witness *witness, int number);
void sd_witness_stop(struct sd_witness *witness);

#endif
