/* The toolkit's wheels do not carry nvml.h, so its few structures and numbers are repeated here. */
#include "collect/nvml.h"

#include <dlfcn.h>
#include <unistd.h>

#include "formats/base/macros.h"

enum {
    MOST_PROCESSES = 128,
    CLOCK_SM = 1,
    VALUE_OF_64_BITS = 3,
    FIELD_POWER_CAP_NS = 74,
    FIELD_MILLIJOULES = 83,
    FIELD_SOFTWARE_THERMAL_NS = 269,
    FIELD_HARDWARE_THERMAL_NS = 270,
    FIELD_POWER_BRAKE_NS = 271,
};

/* nvmlMemory_v2_t */
struct memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

/* nvmlProcessInfo_t */
struct process {
    unsigned pid;
    unsigned long long used;
    unsigned gpu_instance, compute_instance;
};

/* nvmlFieldValue_t */
struct field {
    unsigned id, scope;
    long long timestamp, latency_us;
    int type, status;
    unsigned long long value;
};

static struct {
    int (*find)(const char *, void **);
    int (*memory)(void *, struct memory *);
    int (*processes)(void *, unsigned *, struct process *);
    int (*clock)(void *, int, unsigned *);
    int (*fields)(void *, int, struct field *);
} nvml;

#define SUCCEEDS(function, ...) (nvml.function && nvml.function(__VA_ARGS__) == 0)

bool sd_nvml_start(char *version, size_t size)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return false;
    int (*start)(void) = dlsym(library, "nvmlInit_v2");
    int (*release)(char *, unsigned) = dlsym(library, "nvmlSystemGetDriverVersion");
    if (!start || !release || start() != 0)
        return false;
    release(version, (unsigned)size - 1);
    nvml.find = dlsym(library, "nvmlDeviceGetHandleByUUID");
    nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo_v2");
    nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    nvml.clock = dlsym(library, "nvmlDeviceGetClockInfo");
    nvml.fields = dlsym(library, "nvmlDeviceGetFieldValues");
    return true;
}

void *sd_nvml_find(const char *uuid)
{
    void *gpu;
    return SUCCEEDS(find, uuid, &gpu) ? gpu : NULL;
}

int64_t sd_nvml_used_bytes(void *gpu)
{
    struct memory memory = {.version = sizeof memory | 2U << 24};
    return SUCCEEDS(memory, gpu, &memory) ? (int64_t)memory.used : -1;
}

static int32_t list_processes(void *gpu, struct process processes[MOST_PROCESSES])
{
    unsigned count = MOST_PROCESSES;
    return SUCCEEDS(processes, gpu, &count, processes) ? (int32_t)SD_MIN(count, MOST_PROCESSES)
                                                       : -1;
}

int64_t sd_nvml_own_bytes(void *gpu)
{
    struct process processes[MOST_PROCESSES];
    for (int32_t i = list_processes(gpu, processes); i-- > 0;)
        if (processes[i].pid == (unsigned)getpid())
            return (int64_t)processes[i].used;
    return -1;
}

int32_t sd_nvml_processes(void *gpu)
{
    struct process processes[MOST_PROCESSES];
    return list_processes(gpu, processes);
}

int32_t sd_nvml_sm_mhz(void *gpu)
{
    unsigned mhz;
    return SUCCEEDS(clock, gpu, CLOCK_SM, &mhz) ? (int32_t)mhz : -1;
}

/* A driver may know only some of the reasons for throttling. */
struct sd_nvml_counters sd_nvml_counters(void *gpu)
{
    struct field fields[] = {{FIELD_MILLIJOULES},
                             {FIELD_POWER_CAP_NS},
                             {FIELD_SOFTWARE_THERMAL_NS},
                             {FIELD_HARDWARE_THERMAL_NS},
                             {FIELD_POWER_BRAKE_NS}};
    struct sd_nvml_counters counters = {-1, -1};
    if (!SUCCEEDS(fields, gpu, SD_COUNT(fields), fields))
        return counters;
    for (const struct field *field = fields; field < fields + SD_COUNT(fields); field++) {
        int64_t *sum = field == fields ? &counters.millijoules : &counters.throttled_ns;
        if (field->status == 0 && field->type == VALUE_OF_64_BITS && !(field->value >> 60))
            *sum = SD_MAX(*sum, 0) + (int64_t)field->value;
    }
    return counters;
}
