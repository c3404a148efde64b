#include "collect/devices.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "formats/wire/fact_names.h"

enum {
    MOST_DEVICES = 64,
    MOST_PROCESSES = 128,
};

/* nvmlMemory_v2_t and nvmlProcessInfo_t. The toolkit's wheels do not carry nvml.h. */
struct nvml_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long used;
    unsigned gpu_instance, compute_instance;
};

/* Held while NVML is asked and its answers are stored. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool was_started;
    int (*memory)(void *, struct nvml_memory *);
    int (*processes)(void *, unsigned *, struct nvml_process *);
} nvml;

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
    nvml.was_started = true;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return;
    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*release)(char *, unsigned) = dlsym(library, "nvmlSystemGetDriverVersion");
    int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByUUID");
    nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    if (!start || !release || !find || !nvml.memory || !nvml.processes || start() != 0)
        return;
    char version[96] = "";
    release(version, sizeof version - 1);
    sd_emit_fact(SD_FACT_DRIVER, version);
    for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++)
        if (find(gpu->device.uuid, &gpu->handle) != 0)
            gpu->handle = NULL;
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
    if (count && !nvml.was_started)
        start_nvml();
    return count;
}

static void sample(struct gpu *gpu, uint32_t ordinal)
{
    if (!gpu->is_noted) {
        sd_emit_fact(SD_FACT_GPU, gpu->device.name);
        sd_emit_number(SD_FACT_SM_COUNT, gpu->device.multiprocessors);
        sd_emit_memory(SD__PB__MEMORY__KIND__CAPACITY, ordinal, (int64_t)gpu->device.bytes);
        gpu->is_noted = true;
    }
    struct nvml_memory memory = {.version = sizeof memory | 2U << 24};
    if (!gpu->handle || nvml.memory(gpu->handle, &memory) != 0 ||
        (int64_t)memory.used == gpu->in_use)
        return;
    gpu->in_use = (int64_t)memory.used;
    sd_emit_memory(SD__PB__MEMORY__KIND__DEVICE, ordinal, gpu->in_use);
}

static void sample_used(int count)
{
    for (int i = 0; i < count; i++)
        if (is_used[i])
            sample(&gpus[i], (uint32_t)i);
}

void sd_devices_sample(void)
{
    sample_used(lock_nvml());
    pthread_mutex_unlock(&lock);
}

/* The lock is kept, so that no thread is inside NVML when the process unloads it. */
void sd_devices_close(const struct timespec *deadline)
{
    if (pthread_mutex_timedlock(&lock, deadline) == 0)
        sample_used(gpu_count);
}

/* -1 if NVML does not list this process, as in a container with pids of its own. */
static int64_t own_bytes(const struct gpu *gpu)
{
    struct nvml_process processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (!gpu->handle || nvml.processes(gpu->handle, &count, processes) != 0)
        return -1;
    for (unsigned i = 0; i < SD_MIN(count, MOST_PROCESSES); i++)
        if (processes[i].pid == (unsigned)getpid())
            return (int64_t)processes[i].used;
    return -1;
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
