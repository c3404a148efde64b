/*
 * NCCL's calls, from two witnesses. Its NVTX ranges see every call in every version. Its profiler
 * plugin adds rank, stream, algorithm and protocol, and stands in where the ranges are off.
 */
#ifndef SD_COLLECT_NCCL_CALLS_H
#define SD_COLLECT_NCCL_CALLS_H

#include "collect/driver.h"
#include "formats/wire/events.h"

/* A range of NCCL's domain. Its payload begins with the communicator and the bytes. */
void sd_nccl_push(const char *name, const void *payload, size_t payload_size);
void sd_nccl_pop(void);

/* While tracing, and while a graph is captured, since it may be replayed inside a later window. */
bool sd_nccl_calls_are_wanted(void);

/* Whether NCCL's ranges arrive at all, and whether this thread is inside ncclGroupSimulateEnd. */
bool sd_nccl_has_ranges(void);
bool sd_nccl_is_simulating(void);

/* The group that the calling thread is issuing, or 0. */
uint64_t sd_nccl_group(void);

/* The plugin's view of a group. Returns its number, or 0 if a range has it in hand. */
uint64_t sd_nccl_group_begin(void);
void sd_nccl_group_end(void);
/* A call in that group. `captured` is its stream if that is being captured into a graph. */
void sd_nccl_issue(struct sd_call_event call, const CUstream *captured);
/* Says how a call runs. */
void sd_nccl_plan(struct sd_call_event plan);
/* With neither ranges nor call events, all that is known is a plan just after its launch. */
void sd_nccl_launched(struct sd_call_event plan, bool is_first_of_kernel);

/* Around a launch that NCCL may make on a thread of its own. */
void sd_nccl_launch_begin(void);
void sd_nccl_launch_end(uint64_t group);

#endif
