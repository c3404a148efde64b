/* The GPUs that the process uses, and their memory and telemetry as NVML sees them. */
#ifndef SD_COLLECT_DEVICES_H
#define SD_COLLECT_DEVICES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum {
    SD_SAMPLE_EVERY_MS = 100
};

/* From any thread. Only devices that are used are ever described or sampled. */
void sd_device_is_used(uint32_t ordinal);

/* Asks the driver, once it has started, what the devices are. One thread at a time may call it. */
void sd_devices_discover(void);
/* Takes the samples that are due. `elapsed_ms` is a multiple of SD_SAMPLE_EVERY_MS. */
void sd_devices_sample(int64_t elapsed_ms);
/* Takes the last sample, at exit. Makes no call of CUDA. */
void sd_devices_close(const struct timespec *deadline);

/*
 * Around a time in which allocations go unrecorded: the change that NVML saw is recorded instead.
 * Asking NVML takes milliseconds, which are saved if tracing is not expected to resume.
 */
void sd_devices_pause(bool will_resume);
void sd_devices_resume(void);

#endif
