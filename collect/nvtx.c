/* NVTX's injection interface: NCCL's ranges become calls, and the others steps or scopes. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <string.h>

#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/nccl_calls.h"
#include "collect/nccl_ranges.h"
#include "collect/ranges.h"
#include "collect/session.h"
#include "collect/turns.h"
#include "collect/xla_titles.h"
#include "formats/wire/range_names.h"

/* Of the payload extension, whose headers only newer toolkits have. */
#define EXTENDED_PAYLOAD ((int32_t)0xDFBD0009)

enum {
    PAYLOAD_MODULE = 2,
    PUSH_PAYLOAD_SLOT = 3,
    POP_PAYLOAD_SLOT = 4,
};

struct extension {
    uint16_t version, size, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
};

/* The handle of any other domain is its kept name. The default domain's is NULL. */
static char nccl_domain, xla_domain, library_domain;

static bool is_nccl(nvtxDomainHandle_t domain)
{
    return (char *)domain == &nccl_domain;
}

static enum sd_range_use use_of(nvtxDomainHandle_t domain)
{
    if ((char *)domain == &xla_domain)
        return SD_RANGE_OF_XLA;
    return (char *)domain == &library_domain || is_nccl(domain) ? SD_RANGE_IGNORED
                                                                : SD_RANGE_OF_JOB;
}

/* The handle of a registered string is the string. */
static const char *name_of(const nvtxEventAttributes_t *event)
{
    if (event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        return (const char *)event->message.registered;
    return event && event->messageType == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL;
}

/* Of XLA's names only the registered ones are titles of instructions, and only those last. */
static const char *name_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    bool is_registered = event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
    return is_registered || use_of(domain) != SD_RANGE_OF_XLA ? name_of(event) : NULL;
}

static bool follows_nccl(void)
{
    return sd_session_is_live() && (sd_session_phase() != SD_AFTER_WINDOW || sd_rotation());
}

/* Pushes and pops return what they do when no tool is attached. */
static int push_range(nvtxDomainHandle_t domain, const char *name)
{
    sd_range_push(domain, use_of(domain), name);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    if (!is_nccl(domain))
        return push_range(domain, name_in(domain, event));
    SD_KEEP_ERRNO;
    struct sd_nvtx_payload payload = {0};
    if (event && event->payloadType == EXTENDED_PAYLOAD && event->reserved0 > 0)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): NVTX passes the address as a number.
        payload = *(const struct sd_nvtx_payload *)(uintptr_t)event->payload.ullValue;
    if (follows_nccl())
        sd_nccl_push(name_of(event), payload.bytes, payload.bytes ? payload.size : 0);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_in(nvtxDomainHandle_t domain)
{
    SD_KEEP_ERRNO;
    if (!is_nccl(domain))
        sd_range_pop(domain);
    else if (sd_session_is_live())
        sd_nccl_pop();
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int push_name(const char *name)
{
    return push_range(NULL, name);
}

static int push_wide_name(const wchar_t *name)
{
    (void)name;
    return push_range(NULL, NULL);
}

static int pop(void)
{
    return pop_in(NULL);
}

static int push_with_payload(nvtxDomainHandle_t domain, const struct sd_nvtx_payload *payloads,
                             size_t count)
{
    (void)payloads, (void)count;
    return push_in(domain, NULL);
}

static int pop_with_payload(nvtxDomainHandle_t domain, const struct sd_nvtx_payload *payloads,
                            size_t count)
{
    SD_KEEP_ERRNO;
    if (is_nccl(domain) && count && sd_session_is_live())
        sd_nccl_note_communicator(payloads);
    return pop_in(domain);
}

static void mark(const nvtxEventAttributes_t *event)
{
    sd_range_mark(name_of(event));
}

static void mark_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    if (use_of(domain) == SD_RANGE_OF_JOB)
        mark(event);
}

static nvtxRangeId_t start_name(const char *name)
{
    return sd_range_start(SD_RANGE_OF_JOB, name);
}

static nvtxRangeId_t start(const nvtxEventAttributes_t *event)
{
    return start_name(name_of(event));
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    return sd_range_start(use_of(domain), name_in(domain, event));
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t range)
{
    (void)domain;
    sd_range_end(range);
}

static nvtxDomainHandle_t create_domain(const char *name)
{
    SD_KEEP_ERRNO;
    if (!name)
        return NULL;
    if (strcmp(name, "TSL") == 0)
        return sd_xla_titles_are_allowed() ? (nvtxDomainHandle_t)&xla_domain : NULL;
    /* CUB and Thrust put a range around each of their calls, which would hide the job's own. */
    if (strcmp(name, "CCCL") == 0)
        return (nvtxDomainHandle_t)&library_domain;
    return (nvtxDomainHandle_t)(strcmp(name, "NCCL") == 0 ? &nccl_domain : sd_keep(name));
}

static nvtxStringHandle_t register_string(nvtxDomainHandle_t domain, const char *text)
{
    SD_KEEP_ERRNO;
    int64_t number;
    if (use_of(domain) == SD_RANGE_OF_XLA)
        return (nvtxStringHandle_t)sd_xla_keep_title(text);
    bool is_needed = is_nccl(domain) || (text && sd_names_step(text, &number));
    return (nvtxStringHandle_t)(is_needed ? sd_keep(text) : sd_keep_label(text));
}

struct handler {
    unsigned slot;
    NvtxFunctionPointer function;
};

#define HANDLER(slot, function)                                                                    \
    {                                                                                              \
        NVTX_CBID_##slot, (NvtxFunctionPointer)(function)                                          \
    }

static void install(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                    const struct handler *handlers, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks->GetModuleFunctionTable(module, &table, &size) || !table)
        return;
    for (const struct handler *handler = handlers; handler < handlers + count; handler++)
        if (handler->slot <= size && table[handler->slot])
            *table[handler->slot] = handler->function;
}

/* Each library that embeds NVTX calls these at its first use of it. */
SD_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
SD_EXPORT int InitializeInjectionNvtxExtension(struct extension *extension);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    static const struct handler core[] = {
        HANDLER(CORE_MarkEx, mark),           HANDLER(CORE_MarkA, sd_range_mark),
        HANDLER(CORE_RangeStartEx, start),    HANDLER(CORE_RangeStartA, start_name),
        HANDLER(CORE_RangeEnd, sd_range_end), HANDLER(CORE_RangePushEx, push),
        HANDLER(CORE_RangePushA, push_name),  HANDLER(CORE_RangePushW, push_wide_name),
        HANDLER(CORE_RangePop, pop),
    };
    static const struct handler domains[] = {
        HANDLER(CORE2_DomainMarkEx, mark_in),
        HANDLER(CORE2_DomainRangeStartEx, start_in),
        HANDLER(CORE2_DomainRangeEnd, end_in),
        HANDLER(CORE2_DomainRangePushEx, push_in),
        HANDLER(CORE2_DomainRangePop, pop_in),
        HANDLER(CORE2_DomainRegisterStringA, register_string),
        HANDLER(CORE2_DomainCreateA, create_domain),
    };
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    install(callbacks, NVTX_CB_MODULE_CORE, core, SD_COUNT(core));
    install(callbacks, NVTX_CB_MODULE_CORE2, domains, SD_COUNT(domains));
    return 1;
}

int InitializeInjectionNvtxExtension(struct extension *extension)
{
    if (extension->module == PAYLOAD_MODULE && extension->segment_count &&
        extension->segments->slot_count > POP_PAYLOAD_SLOT) {
        extension->segments->slots[PUSH_PAYLOAD_SLOT] = (intptr_t)push_with_payload;
        extension->segments->slots[POP_PAYLOAD_SLOT] = (intptr_t)pop_with_payload;
    }
    return 1;
}
