/*
 * The least that any tracer of kernels can cost: a CUPTI client that throws its records away.
 * With FLOOR_MEMSETS set, it is the least for kernels and memsets.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20
};

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t len)
{
    (void)context, (void)stream, (void)size, (void)len;
    free(buffer);
}

int InitializeInjection(void);

/* It aborts where it cannot trace, or the floor would be that of a bare job. */
int InitializeInjection(void)
{
    void *cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
    cupti = cupti ? cupti : dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD);
    if (!cupti)
        abort();
    __typeof__(cuptiActivityRegisterCallbacks) *set =
        dlsym(cupti, "cuptiActivityRegisterCallbacks");
    __typeof__(cuptiActivityEnable) *enable = dlsym(cupti, "cuptiActivityEnable");
    if (set(lend, discard) != CUPTI_SUCCESS ||
        enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        abort();
    if (getenv("FLOOR_MEMSETS") && enable(CUPTI_ACTIVITY_KIND_MEMSET) != CUPTI_SUCCESS)
        abort();
    return 1;
}
