#include "collect/cupti_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/driver.h"
#include "collect/guest.h"

struct sd_cupti sd_cupti;

enum {
    OLDEST_CUDA = 12,
    NEWEST_CUDA = 13,
};

static void *open_in(const char *directory, const char *below, int major, int flags)
{
    char path[PATH_MAX];
    int len = snprintf(path, sizeof path, "%s%slibcupti.so.%d", directory, below, major);
    return len < (int)sizeof path ? dlopen(path, RTLD_LAZY | flags) : NULL;
}

static int find_runtime(struct dl_phdr_info *object, size_t size, void *directory)
{
    (void)size;
    const char *name = strstr(object->dlpi_name, "/libcudart.so");
    if (name)
        snprintf(directory, PATH_MAX, "%.*s", (int)(name - object->dlpi_name), object->dlpi_name);
    return name != NULL;
}

/* A second copy would keep state of its own, so take the one that the job has or would load. */
static void *open_library(void)
{
    char runtime[PATH_MAX] = "";
    dl_iterate_phdr(find_runtime, runtime);
    const char *home = getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda";
    const struct {
        const char *directory, *below;
        int flags;
    } places[] = {
        {"", "", RTLD_NOLOAD},
        {runtime, "/"},
        {runtime, "/../../cuda_cupti/lib/"},
        {runtime, "/../extras/CUPTI/lib64/"},
        {"", ""},
        {home, "/extras/CUPTI/lib64/"},
        {home, "/lib64/"},
    };
    int served = sd_driver_version() / 1000;
    for (size_t i = 0; i < SD_COUNT(places); i++) {
        int newest = served && !places[i].flags ? SD_MIN(served, NEWEST_CUDA) : NEWEST_CUDA;
        if (!*places[i].directory && *places[i].below)
            continue;
        for (int major = newest; major >= OLDEST_CUDA; major--) {
            void *library = open_in(places[i].directory, places[i].below, major, places[i].flags);
            if (library)
                return library;
        }
    }
    return NULL;
}

#define FIND(field, name) ((sd_cupti.field = dlsym(library, name)) != NULL)

bool sd_cupti_load(void)
{
    void *library = open_library();
    if (!library)
        return false;
    CUptiResult (*get_version)(uint32_t *) = dlsym(library, "cuptiGetVersion");
    sd_cupti.enable_driver_call = dlsym(library, "cuptiActivityEnableDriverApi");
    sd_cupti.enable_runtime_call = dlsym(library, "cuptiActivityEnableRuntimeApi");
    sd_cupti.get_attribute = dlsym(library, "cuptiActivityGetAttribute");
    sd_cupti.set_attribute = dlsym(library, "cuptiActivitySetAttribute");
    sd_cupti.subscribe = dlsym(library, "cuptiSubscribe");
    sd_cupti.unsubscribe = dlsym(library, "cuptiUnsubscribe");
    sd_cupti.enable_callback = dlsym(library, "cuptiEnableCallback");
    sd_cupti.finalize = dlsym(library, "cuptiFinalize");
    sd_cupti.node_id = dlsym(library, "cuptiGetGraphNodeId");
    return get_version && get_version(&sd_cupti.version) == CUPTI_SUCCESS &&
           FIND(enable, "cuptiActivityEnable") && FIND(disable, "cuptiActivityDisable") &&
           FIND(register_callbacks, "cuptiActivityRegisterCallbacks") &&
           FIND(flush, "cuptiActivityFlushAll") &&
           FIND(next_record, "cuptiActivityGetNextRecord") &&
           FIND(dropped, "cuptiActivityGetNumDroppedRecords") &&
           FIND(timestamp, "cuptiGetTimestamp") &&
           FIND(register_clock, "cuptiActivityRegisterTimestampCallback") &&
           FIND(thread_id_type, "cuptiGetThreadIdType") && FIND(graph_id, "cuptiGetGraphId") &&
           FIND(call_name, "cuptiGetCallbackName") && FIND(describe, "cuptiGetResultString");
}
