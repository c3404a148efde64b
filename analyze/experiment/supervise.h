/* Waits for the process that makes a run, and sees to it that nothing of the run outlives it. */
#ifndef SD_EXPERIMENT_SUPERVISE_H
#define SD_EXPERIMENT_SUPERVISE_H

#include <stdbool.h>
#include <sys/types.h>

enum {
    SD_GRACE_S = 10
};

enum sd_waited {
    SD_WAITED_ENDED,
    SD_WAITED_TIMED_OUT,
    SD_WAITED_STOPPED, /* this process was told to stop */
};

/* Takes over the signals that mean stop, and adopts the orphans of this process's children. */
void sd_begin_supervision(void);
/* Waits for the process to end, and then sets its status. With a `pid` of 0, it only sleeps. */
enum sd_waited sd_wait_for(pid_t pid, double seconds, int *status);
/* Sends SIGTERM to the process's group. */
void sd_ask_to_end(pid_t pid);
/* Kills whatever is left. Returns `waited`, unless a signal to stop has come meanwhile. */
enum sd_waited sd_end_supervision(pid_t pid, enum sd_waited waited, int status);

/* Reads the monotonic clock. */
double sd_seconds_now(void);

#endif
