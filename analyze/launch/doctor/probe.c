#include "analyze/launch/doctor/probe.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/text.h"

enum {
    POLL_MS = 5,
    TRIAL_BYTES = 1 << 20,
};

struct child {
    struct sd_probe *probe; /* shared with the parent */
    void *cuda;
    const char *cupti; /* NULL unless it plays a job */
    const sd_facts *variables;
};

#define NOTE(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

static void *begin_call(struct child *child, void *library, const char *name)
{
    NOTE(child->probe->call, "%s", name);
    void *function = dlsym(library, name);
    if (!function)
        NOTE(child->probe->fault, "%s is missing", name);
    return function;
}

static bool end_call(struct child *child, int status)
{
    int (*describe)(int, const char **) = dlsym(child->cuda, "cuGetErrorString");
    const char *meaning = NULL;
    if (status && describe)
        describe(status, &meaning);
    if (status)
        NOTE(child->probe->fault, "%s failed with error %d%s%s", child->probe->call, status,
             meaning ? ", " : "", meaning ? meaning : "");
    child->probe->status = status;
    return status == 0;
}

/* Calls a function of the driver, whose parameters are `types`. True if it succeeded. */
#define CUDA(child, name, types, ...)                                                              \
    (begin_call(child, (child)->cuda, #name) &&                                                    \
     end_call(child, ((int(*) types)dlsym((child)->cuda, #name))(__VA_ARGS__)))

static bool start_driver(struct child *child)
{
    struct sd_probe *probe = child->probe;
    NOTE(probe->call, "loading libcuda.so.1");
    child->cuda = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    probe->has_driver = child->cuda != NULL;
    if (!child->cuda)
        NOTE(probe->fault, "%s", dlerror());
    return child->cuda && CUDA(child, cuDriverGetVersion, (int *), &probe->cuda_version) &&
           CUDA(child, cuInit, (unsigned), 0);
}

static void ask_nvml(struct child *child)
{
    struct sd_probe *probe = child->probe;
    NOTE(probe->call, "nvmlInit");
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*init)(void) = nvml ? dlsym(nvml, "nvmlInit_v2") : NULL;
    int (*release)(char *, unsigned) = nvml ? dlsym(nvml, "nvmlSystemGetDriverVersion") : NULL;
    if (init && release && init() == 0)
        release(probe->driver_release, sizeof probe->driver_release - 1);
}

static void look_around(struct child *child)
{
    struct sd_probe *probe = child->probe;
    if (start_driver(child) && CUDA(child, cuDeviceGetCount, (int *), &probe->devices) &&
        CUDA(child, cuDeviceGetName, (char *, int, int), probe->gpu, sizeof probe->gpu - 1, 0))
        ask_nvml(child);
}

static bool load_cupti(struct child *child)
{
    NOTE(child->probe->call, "loading CUPTI");
    void *cupti = dlopen(child->cupti, RTLD_NOW);
    if (!cupti)
        NOTE(child->probe->fault, "%s", dlerror());
    return cupti != NULL;
}

static bool play_job(struct child *child)
{
    SD_EACH (variable, child->variables)
        setenv(variable->name, variable->value, true);
    void *context = NULL;
    uint64_t memory = 0;
    return load_cupti(child) && start_driver(child) &&
           CUDA(child, cuDevicePrimaryCtxRetain, (void **, int), &context, 0) &&
           CUDA(child, cuCtxSetCurrent, (void *), context) &&
           CUDA(child, cuMemAlloc_v2, (uint64_t *, size_t), &memory, TRIAL_BYTES) &&
           CUDA(child, cuMemsetD8_v2, (uint64_t, unsigned char, size_t), memory, 0, TRIAL_BYTES) &&
           CUDA(child, cuStreamSynchronize, (void *), NULL);
}

static _Noreturn void be_child(struct child *child)
{
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!child->cupti)
        look_around(child);
    else if (play_job(child))
        NOTE(child->probe->call, "exit");
    /* The collector writes the last of its records in an exit handler. */
    exit(0);
}

/* A process stuck in the driver may not even die, so it is not waited for again. */
static void await(pid_t pid, struct sd_probe *probe)
{
    int status = 0;
    for (int waited = 0; waitpid(pid, &status, WNOHANG) == 0; waited += POLL_MS) {
        if (waited >= SD_PROBE_SECONDS * 1000) {
            kill(pid, SIGKILL);
            NOTE(probe->fault, "%s did not return within %d s", probe->call, SD_PROBE_SECONDS);
            return;
        }
        usleep(POLL_MS * 1000);
    }
    if (WIFSIGNALED(status))
        NOTE(probe->fault, "%s crashed: %s", probe->call, strsignal(WTERMSIG(status)));
}

static void run_child(struct child child, struct sd_probe *probe)
{
    *probe = (struct sd_probe){.fault = "no process could be started"};
    child.probe =
        mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (child.probe == MAP_FAILED)
        return;
    pid_t pid = fork();
    if (pid == 0)
        be_child(&child);
    if (pid > 0) {
        await(pid, child.probe);
        *probe = *child.probe;
    }
    munmap(child.probe, sizeof *probe);
}

void sd_probe_driver(struct sd_probe *probe)
{
    run_child((struct child){0}, probe);
}

void sd_probe_job(struct sd_probe *probe, const char *cupti, const sd_facts *variables)
{
    run_child((struct child){.cupti = cupti, .variables = variables}, probe);
}
