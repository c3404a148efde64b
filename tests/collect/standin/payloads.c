/* NVTX's payload extension, which only newer toolkits have, as a library would start it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/collect/standin/standin.h"

enum {
    PAYLOAD_MODULE = 2,
    PUSH_SLOT = 3,
    POP_SLOT = 4,
    SLOTS = 8,
};

static int (*slots[SLOTS])(void *domain, const void *payloads, size_t count);

static void start_extension(void)
{
    struct {
        size_t id, slot_count;
        void *slots;
    } segment = {0, SLOTS, slots};
    struct {
        uint16_t version, size, module, compatibility;
        size_t segment_count;
        void *segments;
    } extension = {.module = PAYLOAD_MODULE, .segment_count = 1, .segments = &segment};
    const char *path = getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    if (tool)
        ((int (*)(void *))dlsym(tool, "InitializeInjectionNvtxExtension"))(&extension);
}

static void call_slot(int slot, void *domain, uint64_t schema, const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_extension);
    uint64_t payload[] = {(1 << 24) + schema, size, (uintptr_t)bytes};
    if (slots[slot])
        slots[slot](domain, payload, bytes != NULL);
}

void nvtx_push_payload(void *domain)
{
    call_slot(PUSH_SLOT, domain, 0, NULL, 0);
}

void nvtx_pop_payload(void *domain, uint64_t schema, const void *bytes, size_t size)
{
    call_slot(POP_SLOT, domain, schema, bytes, size);
}
