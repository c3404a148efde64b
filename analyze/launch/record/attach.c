#include "analyze/launch/record/attach.h"

#include "analyze/launch/settings/libraries.h"
#include "formats/base/files.h"
#include "formats/base/text.h"
#include "formats/wire/arms.h"

#define CUDA_HOOK "CUDA_INJECTION64_PATH"
#define NCCL_HOOK "NCCL_PROFILER_PLUGIN"
#define TUNER_HOOK "NCCL_TUNER_PLUGIN"

static const struct hook {
    const char *variable;
    const char *loss; /* when another tool has it */
} hooks[] = {
    {CUDA_HOOK, "kernels and copies are not recorded"},
    {"NVTX_INJECTION64_PATH", "NVTX ranges, which mark steps and NCCL calls, are not recorded"},
    {NCCL_HOOK, "NCCL's algorithms and protocols are not recorded"},
};

char *sd_collector_path(void)
{
    return sd_path_installed("lib/" SD_COLLECTOR_NAME);
}

static bool is_ours(const char *value)
{
    return value && sd_ends_with(value, SD_COLLECTOR_NAME);
}

/* Where NCCL_PROFILER_PLUGIN is unset, NCCL tries a default name, and then the network plugin. */
static char *implied_profiler(const sd_assignments *surroundings)
{
    char *path = sd_find_library("libnccl-profiler.so");
    const char *net = sd_assigned(surroundings, "NCCL_NET_PLUGIN");
    char *names = sd_strdup(net && *net ? net : "libnccl-net.so");
    for (char *rest = names, *name; !path && (name = strsep(&rest, ","));) {
        char *soname = strstr(name, ".so") ? sd_strdup(name) : sd_format("libnccl-net-%s.so", name);
        char *plugin = strchr(name, '/') ? sd_strdup(name) : sd_find_library(soname);
        if (plugin && sd_library_names_symbol(plugin, "ncclProfiler_v"))
            path = sd_strdup(plugin);
        free(plugin);
        free(soname);
    }
    free(names);
    return path;
}

static bool is_taken(const struct hook *hook, const sd_assignments *surroundings,
                     sd_warnings *warnings)
{
    const char *value = sd_assigned(surroundings, hook->variable);
    if (value && *value && !is_ours(value)) {
        sd_warn(warnings, SD_WARN_HOOK_TAKEN,
                "%s is already set and stays as it is, so %s; unset it to record them",
                hook->variable, hook->loss);
        return true;
    }
    char *implied =
        !value && sd_same(hook->variable, NCCL_HOOK) ? implied_profiler(surroundings) : NULL;
    bool is_implied = implied != NULL;
    if (is_implied)
        sd_warn(warnings, SD_WARN_HOOK_TAKEN,
                "NCCL's profiler plugin stays %s, so %s; set " NCCL_HOOK
                " to nothing to record them",
                implied, hook->loss);
    free(implied);
    return is_implied;
}

static void attach_python(sd_facts *variables, sd_warnings *warnings)
{
    char *folder = sd_path_installed("lib/stepdiff/python");
    const char *others = getenv("PYTHONPATH") ? getenv("PYTHONPATH") : "";
    char *path = sd_format("%s%s%s", folder, *others ? ":" : "", others);
    size_t len = strlen(folder);
    bool leads = sd_starts_with(others, folder) && (others[len] == ':' || others[len] == '\0');
    if (strchr(folder, ':'))
        sd_warn(warnings, SD_WARN_HOOK_TAKEN,
                "PYTHONPATH cannot hold %s, which has a colon, so Python's steps and allocator "
                "peaks are not recorded",
                folder);
    else
        sd_fact_add(variables, "PYTHONPATH", leads ? others : path);
    free(path);
    free(folder);
}

/* Loading any tuner changes some of NCCL's choices, so ours is there only if an arm needs it. */
static void attach_tuner(const char *library, const sd_assignments *surroundings,
                         sd_facts *variables)
{
    const char *text = getenv(SD_ROTATION_VARIABLE), *site = sd_assigned(surroundings, TUNER_HOOK);
    struct sd_rotation rotation;
    if (!text || sd_rotation_parse(&rotation, text) || !sd_rotation_needs_tuner(&rotation))
        return;
    sd_fact_add(variables, TUNER_HOOK, library);
    sd_fact_add(variables, SD_SITE_TUNER_VARIABLE, site);
}

bool sd_attach_collector(const sd_assignments *surroundings, sd_facts *variables,
                         sd_warnings *warnings)
{
    char *library = sd_collector_path();
    if (!sd_exists(library)) {
        sd_warn(warnings, SD_WARN_NO_COLLECTOR,
                "%s is missing, so no GPU work is recorded; build stepdiff with a CUDA toolkit",
                library);
        free(library);
        return false;
    }
    for (const struct hook *hook = hooks; hook < hooks + SD_COUNT(hooks); hook++)
        if (!is_taken(hook, surroundings, warnings))
            sd_fact_add(variables, hook->variable, library);
    sd_fact_add(variables, "STEPDIFF_LIBRARY", library);
    attach_tuner(library, surroundings, variables);
    attach_python(variables, warnings);
    free(library);
    return sd_fact(variables, CUDA_HOOK) != NULL;
}

void sd_detach_collector(void)
{
    for (size_t i = 0; i < SD_COUNT(hooks); i++)
        if (is_ours(getenv(hooks[i].variable)))
            unsetenv(hooks[i].variable);
    const char *site_tuner = getenv(SD_SITE_TUNER_VARIABLE);
    if (is_ours(getenv(TUNER_HOOK)) && site_tuner)
        setenv(TUNER_HOOK, site_tuner, 1);
    else if (is_ours(getenv(TUNER_HOOK)))
        unsetenv(TUNER_HOOK);
    unsetenv(SD_SITE_TUNER_VARIABLE);
    unsetenv("STEPDIFF_LIBRARY");
    unsetenv("STEPDIFF_OPS");
    unsetenv("STEPDIFF_TRACE_STEPS");
    unsetenv("STEPDIFF_NO_MEMSETS");
}
