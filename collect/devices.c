#include "collect/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/nvml.h"
#include "collect/queue.h"
#include "formats/wire/fact_names.h"

enum {
    MOST_DEVICES = 64,
};

/* Held while NVML is asked and its answers are stored. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool has_started_nvml;

static struct gpu {
    struct sd_device device;
    void *handle; /* NVML's, or NULL */
    bool is_noted;
    int64_t in_use;
    int64_t own_at_pause; /* -1 if unknown */
} gpus[MOST_DEVICES];
static atomic_int gpu_count;
static atomic_bool is_used[MOST_DEVICES];

void sd_device_is_used(uint32_t ordinal)
{
    if (ordinal < MOST_DEVICES && !atomic_load_explicit(&is_used[ordinal], memory_order_relaxed))
        is_used[ordinal] = true;
}

static void start_nvml(void)
{
    has_started_nvml = true;
    char version[96] = "";
    if (!sd_nvml_start(version, sizeof version))
        return;
    sd_emit_fact(SD_FACT_DRIVER, version);
    for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++)
        gpu->handle = sd_nvml_find(gpu->device.uuid);
}

void sd_devices_discover(void)
{
    if (gpu_count)
        return;
    int count = sd_device_count(), found = 0;
    while (found < SD_MIN(count, MOST_DEVICES) && sd_describe_device(found, &gpus[found].device))
        gpus[found++].own_at_pause = -1;
    if (!found)
        return;
    gpu_count = found;
    char version[24];
    snprintf(version, sizeof version, "%d.%d", sd_driver_version() / 1000,
             sd_driver_version() % 1000 / 10);
    sd_emit_fact(SD_FACT_CUDA, version);
}

/* Takes the lock, and returns the number of GPUs that NVML may be asked about. */
static int lock_nvml(void)
{
    pthread_mutex_lock(&lock);
    int count = gpu_count;
    if (count && !has_started_nvml)
        start_nvml();
    return count;
}

static void note_device(struct gpu *gpu, uint32_t ordinal)
{
    sd_emit_fact(SD_FACT_GPU, gpu->device.name);
    sd_emit_number(SD_FACT_SM_COUNT, gpu->device.multiprocessors);
    sd_emit_memory(SD__PB__MEMORY__KIND__CAPACITY, ordinal, (int64_t)gpu->device.bytes);
    gpu->is_noted = true;
}

static void sample_memory(struct gpu *gpu, uint32_t ordinal)
{
    int64_t in_use = sd_nvml_used_bytes(gpu->handle);
    if (in_use < 0 || in_use == gpu->in_use)
        return;
    gpu->in_use = in_use;
    sd_emit_memory(SD__PB__MEMORY__KIND__DEVICE, ordinal, in_use);
}

static void sample_telemetry(struct gpu *gpu, uint32_t ordinal)
{
    const char *uuid = gpu->device.uuid;
    struct sd_nvml_counters counters = sd_nvml_counters(gpu->handle);
    struct sd_sample_event sample = {sd_now(), counters.throttled_ns, counters.millijoules, ordinal,
                                     (uint32_t)crc32(0, (const Bytef *)uuid, (uInt)strlen(uuid))};
    sample.sm_mhz = sd_nvml_sm_mhz(gpu->handle);
    sample.processes = sd_nvml_processes(gpu->handle);
    sd_emit((struct sd_event){SD_EVENT_SAMPLE, .sample = sample});
}

/* Telemetry is rarer, since some of its queries take locks that the job's calls of CUDA need too.
 */
static const struct sampler {
    void (*sample)(struct gpu *gpu, uint32_t ordinal);
    int64_t every_ms;
} samplers[] = {
    {sample_memory, SD_SAMPLE_EVERY_MS},
    {sample_telemetry, 500},
};

static void sample_used(int count, int64_t elapsed_ms)
{
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        if (!is_used[i])
            continue;
        if (!gpus[i].is_noted)
            note_device(&gpus[i], i);
        for (size_t j = 0; gpus[i].handle && j < SD_COUNT(samplers); j++)
            if (elapsed_ms % samplers[j].every_ms == 0)
                samplers[j].sample(&gpus[i], i);
    }
}

void sd_devices_sample(int64_t elapsed_ms)
{
    sample_used(lock_nvml(), elapsed_ms);
    pthread_mutex_unlock(&lock);
}

/* The lock is kept, so that no thread is inside NVML when the process unloads it. */
void sd_devices_close(const struct timespec *deadline)
{
    if (pthread_mutex_timedlock(&lock, deadline) == 0)
        sample_used(gpu_count, 0);
}

static int64_t own_bytes(const struct gpu *gpu)
{
    return gpu->handle ? sd_nvml_own_bytes(gpu->handle) : -1;
}

void sd_devices_pause(bool will_resume)
{
    if (!will_resume)
        return;
    sd_devices_discover();
    int count = lock_nvml();
    for (int i = 0; i < count; i++)
        gpus[i].own_at_pause = is_used[i] ? own_bytes(&gpus[i]) : -1;
    pthread_mutex_unlock(&lock);
}

void sd_devices_resume(void)
{
    int count = lock_nvml();
    bool missed = !count;
    for (int i = 0; i < count; i++) {
        int64_t before = gpus[i].own_at_pause, own = before >= 0 ? own_bytes(&gpus[i]) : -1;
        if (own >= 0 && own != before)
            sd_emit_memory(SD__PB__MEMORY__KIND__ADJUSTMENT, (uint32_t)i, own - before);
        missed |= is_used[i] && own < 0;
        gpus[i].own_at_pause = -1;
    }
    pthread_mutex_unlock(&lock);
    if (missed)
        sd_emit_fact(SD_NATIVE_MEMORY_MISSED, "yes");
}
