/* The life of one process's recording: when it traces, when it stands aside, and its end. */
#ifndef SD_COLLECT_SESSION_H
#define SD_COLLECT_SESSION_H

#include <stdbool.h>

#include "collect/window.h"

/* Every way in begins here, on any thread and in any order. False if nothing is recorded. */
bool sd_session_is_live(void);
/* Like sd_session_is_live, but it does not begin a recording. */
bool sd_session_has_begun(void);
/* Writes the end of the recording. This also runs at exit. */
void sd_session_finish(void);

enum sd_window_phase sd_session_phase(void);
/* `job_waits` says that the caller is a thread of the job, between two of its steps. */
void sd_session_set_phase(enum sd_window_phase phase, bool job_waits);

/* Notes the HLO instruction of each node that XLA adds to a graph, until the detailed steps end. */
void sd_session_follow_graph_nodes(void);
/* False if GPU work is not being traced. */
bool sd_session_record_every_launch(bool every);

/* Around another user of CUPTI. They may nest. */
void sd_session_yield(void);
void sd_session_resume(void);

#endif
