/*
 * The few calls of CUDA whose times are recorded. Recording every call would double the cost of
 * tracing. One thread at a time may start or stop this.
 */
#ifndef SD_COLLECT_CUDA_CALLS_H
#define SD_COLLECT_CUDA_CALLS_H

#include <stdbool.h>

#include "collect/cupti_library.h"
#include "formats/wire/events.h"

/* `is_late` says that the job may already have a CUDA context. */
void sd_cuda_calls_start(bool is_late);
/* While they are recorded: adds every launch, or takes those away again. */
void sd_cuda_calls_record_every_launch(bool every);
void sd_cuda_calls_stop(void);
/* False while the calls arrive through a callback instead of CUPTI's buffers. */
bool sd_cuda_calls_use_buffers(void);
/* Whether some other tool holds CUPTI's one subscription to callbacks. */
bool sd_cupti_has_other_subscriber(void);
bool sd_xla_is_loaded(void);

/*
 * Must be told of each recorded call, so that it can follow stream captures. Returns the scope of
 * a call that blocks its thread, without times; for any other, the scope has no name.
 */
struct sd_scope_event sd_cuda_call_was_made(CUpti_CallbackDomain domain, CUpti_CallbackId id);
bool sd_capture_is_open(void);

/* The calling thread, as CUPTI's records name it. */
uint32_t sd_cupti_thread(void);

#endif
