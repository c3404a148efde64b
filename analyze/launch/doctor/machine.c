#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "analyze/launch/doctor/doctor.h"
#include "analyze/launch/doctor/probe.h"
#include "analyze/launch/record/attach.h"
#include "formats/base/files.h"
#include "formats/reader.h"

#define CONTROL_DEVICE "/dev/nvidiactl"

enum {
    OLDEST_CUDA = 12,
    PLUGIN_V4_SINCE = 27,
    ZERO_CTA_SINCE = 28,
    CUDA_ERROR_NO_DEVICE = 100,
};

#define FIND(diagnosis, level, code, ...)                                                          \
    sd_find(&(diagnosis)->findings, NULL, level, code, __VA_ARGS__)

/* Frees `text`. */
static void note_found(struct sd_diagnosis *diagnosis, const char *name, char *text)
{
    sd_fact_add(&diagnosis->found, name, text);
    free(text);
}

static const char *remedy_for(int status)
{
    static const struct {
        int status; /* a CUresult */
        const char *remedy;
    } remedies[] = {
        {2, "free some of the GPU's memory"},
        {34, "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
        {46, "another process holds the GPU in exclusive mode; wait for it to end"},
        {CUDA_ERROR_NO_DEVICE, "check CUDA_VISIBLE_DEVICES, and ask the scheduler for a GPU"},
        {802, "start nvidia-fabricmanager, which NVSwitch systems need"},
        {803, "libcuda and the kernel module differ in version; reboot, or reinstall the driver"},
        {804, "take the CUDA compat folder out of LD_LIBRARY_PATH"},
    };
    for (size_t i = 0; i < SD_COUNT(remedies); i++)
        if (remedies[i].status == status)
            return remedies[i].remedy;
    return "see whether nvidia-smi works, and what dmesg says of NVRM";
}

/* A login node has no GPU, and may or may not have a driver, so neither is an error. */
static void report_no_driver(struct sd_diagnosis *diagnosis, const struct sd_probe *probe)
{
    bool has_device = sd_exists(CONTROL_DEVICE);
    if (has_device && access(CONTROL_DEVICE, R_OK | W_OK) < 0) {
        FIND(diagnosis, SD_ERROR, SD_WARN_NO_PERMISSION,
             CONTROL_DEVICE ": %s; join the group that owns it, or ask the scheduler for a GPU",
             strerror(errno));
    } else if (!has_device && (!probe->has_driver || probe->status == CUDA_ERROR_NO_DEVICE)) {
        diagnosis->outlook = SD_NO_GPU;
        FIND(diagnosis, SD_WARNING, SD_WARN_NO_GPU,
             "no NVIDIA %s is here; run this on a GPU node, and start a container with --gpus all",
             probe->has_driver ? "GPU" : "driver");
    } else if (!probe->has_driver) {
        FIND(diagnosis, SD_ERROR, SD_WARN_DRIVER_FAULT,
             "the driver does not load (%s); put the folder of libcuda.so.1 on LD_LIBRARY_PATH",
             probe->fault);
    } else {
        FIND(diagnosis, SD_ERROR, SD_WARN_DRIVER_FAULT, "%s; %s", probe->fault,
             remedy_for(probe->status));
    }
}

/* Returns the major version of CUDA that a working driver supports, or 0. */
static int check_driver(struct sd_diagnosis *diagnosis)
{
    struct sd_probe probe;
    sd_probe_driver(&probe);
    int major = probe.cuda_version / 1000;
    if (major)
        note_found(diagnosis, "driver",
                   sd_format("%s%sfor CUDA %d.%d", probe.driver_release,
                             *probe.driver_release ? ", " : "", major,
                             probe.cuda_version % 1000 / 10));
    if (*probe.fault) {
        report_no_driver(diagnosis, &probe);
        return 0;
    }
    note_found(diagnosis, "gpu", sd_format("%d x %s", probe.devices, probe.gpu));
    if (!*probe.driver_release)
        FIND(diagnosis, SD_WARNING, SD_WARN_NO_NVML,
             "NVML does not load, so the device's memory is not recorded; a container needs "
             "`utility` in NVIDIA_DRIVER_CAPABILITIES");
    if (major >= OLDEST_CUDA)
        return major;
    FIND(diagnosis, SD_ERROR, SD_WARN_DRIVER_FAULT,
         "the collector needs CUDA %d or later; install driver 525 or later", OLDEST_CUDA);
    return 0;
}

/* Returns the path of a CUPTI that suits the driver, as a new string, or NULL. */
static char *check_cupti(struct sd_diagnosis *diagnosis, int cuda)
{
    char *older = sd_find_library("libcupti.so.12");
    char *newer = sd_find_library("libcupti.so.13");
    char *path = sd_strdup(newer && cuda != OLDEST_CUDA ? newer : older);
    sd_fact_add(&diagnosis->found, "cupti", path ? path : newer);
    if (!path && newer)
        FIND(diagnosis, SD_ERROR, SD_WARN_NO_CUPTI,
             "CUPTI is that of CUDA 13, which is too new for the driver; install driver 580 or "
             "later, or run `pip install nvidia-cuda-cupti-cu12`");
    else if (!path)
        FIND(diagnosis, cuda ? SD_ERROR : SD_NOTE, SD_WARN_NO_CUPTI,
             "CUPTI was not found; activate the job's Python environment, or put the toolkit's "
             "extras/CUPTI/lib64 on LD_LIBRARY_PATH");
    free(older);
    free(newer);
    return path;
}

static void check_nccl(struct sd_diagnosis *diagnosis)
{
    const char *version = diagnosis->nccl.version;
    int release = sd_nccl_release(&diagnosis->nccl);
    if (!diagnosis->nccl.path)
        FIND(diagnosis, SD_NOTE, SD_WARN_NO_NCCL,
             "libnccl was not found; activate the job's environment, or name it with --nccl");
    if (release && release < PLUGIN_V4_SINCE)
        FIND(diagnosis, SD_WARNING, SD_WARN_OLD_NCCL,
             "NCCL %s does not tell the algorithm or protocol of a call; that needs 2.%d or later",
             version, PLUGIN_V4_SINCE);
    if (release && release < ZERO_CTA_SINCE)
        FIND(diagnosis, SD_NOTE, SD_WARN_OLD_NCCL,
             "NCCL %s has no copy-engine collectives; they need 2.%d or later", version,
             ZERO_CTA_SINCE);
}

static bool check_hooks(struct sd_diagnosis *diagnosis, const sd_assignments *surroundings,
                        sd_facts *variables)
{
    sd_warnings warnings = {0};
    bool traces = sd_attach_collector(surroundings, variables, &warnings);
    sd_fact_add(&diagnosis->found, "collector", sd_fact(variables, "STEPDIFF_LIBRARY"));
    bool is_fatal = !traces && diagnosis->outlook != SD_NO_GPU;
    SD_EACH (warning, &warnings)
        FIND(diagnosis, is_fatal && warning == warnings.at ? SD_ERROR : SD_WARNING, warning->code,
             "%s", warning->message);
    sd_warnings_free(&warnings);
    return traces;
}

/* Reads and removes what the trial wrote. Returns whether it holds the GPU's work. */
static bool take_trial(const char *directory, struct sd_text *complaints)
{
    sd_strings paths = {0};
    struct sd_error err;
    bool has_work = false;
    sd_list_files(directory, &paths, &err);
    SD_EACH (path, &paths) {
        struct sd_source source = {0};
        if (sd_read_path(*path, &(struct sd_read_options){0}, &source, &err) < 0)
            sd_text_printf(complaints, "; %s", err.message);
        has_work |= sd_source_has_work(&source);
        SD_EACH (warning, &source.warnings)
            sd_text_printf(complaints, "; %s", warning->message);
        sd_source_free(&source);
        unlink(*path);
    }
    if (!paths.len)
        sd_text_puts(complaints, "; the driver did not start the collector, or it found no room");
    sd_strings_free(&paths);
    rmdir(directory);
    return has_work;
}

static void try_recording(struct sd_diagnosis *diagnosis, const char *cupti, sd_facts *variables)
{
    const char *scratch = getenv("TMPDIR");
    char *directory = sd_path_join(scratch && *scratch ? scratch : "/tmp", "stepdiff-XXXXXX");
    if (!mkdtemp(directory)) {
        FIND(diagnosis, SD_ERROR, SD_WARN_NO_PERMISSION,
             "the trial recording has no folder: %s; set TMPDIR to one that you can write to",
             strerror(errno));
        free(directory);
        return;
    }
    sd_fact_add(variables, "STEPDIFF_DIR", directory);
    sd_fact_add(variables, "STEPDIFF_RUN_ID", "doctor");
    struct sd_probe probe;
    sd_probe_job(&probe, cupti, variables);
    struct sd_text complaints = {0};
    bool has_work = take_trial(directory, &complaints);
    if (*probe.fault)
        FIND(diagnosis, SD_ERROR, SD_WARN_TRIAL_FAILED, "in a trial recording, %s; %s", probe.fault,
             probe.status ? remedy_for(probe.status)
                          : "put the CUPTI of the driver's CUDA version on LD_LIBRARY_PATH");
    else if (!has_work)
        FIND(diagnosis, SD_ERROR, SD_WARN_TRIAL_FAILED,
             "a trial recording holds no GPU work%s. Stop any other profiler, and use a CUPTI "
             "no newer than the driver",
             complaints.at ? complaints.at : "");
    else
        diagnosis->outlook = SD_CAN_RECORD;
    free(complaints.at);
    free(directory);
}

void sd_check_machine(struct sd_diagnosis *diagnosis, const sd_assignments *surroundings)
{
    sd_facts variables = {0};
    diagnosis->outlook = SD_CANNOT_RECORD;
    int cuda = check_driver(diagnosis);
    char *cupti = check_cupti(diagnosis, cuda);
    if (check_hooks(diagnosis, surroundings, &variables) && cuda && cupti)
        try_recording(diagnosis, cupti, &variables);
    check_nccl(diagnosis);
    if (access(".", W_OK) < 0)
        FIND(diagnosis, SD_WARNING, SD_WARN_NO_PERMISSION,
             "the current directory: %s; give `record -o` a directory elsewhere", strerror(errno));
    free(cupti);
    sd_facts_free(&variables);
}

void sd_diagnosis_free(struct sd_diagnosis *diagnosis)
{
    sd_facts_free(&diagnosis->found);
    sd_nccl_free(&diagnosis->nccl);
    sd_findings_free(&diagnosis->findings);
}
