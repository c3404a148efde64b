#include "collect/ranges.h"

#include <string.h>

#include "collect/guest.h"
#include "collect/scopes.h"
#include "collect/session.h"
#include "collect/steps.h"

enum {
    DEEPEST = 64
};

/* A step's handle is its token. Any other is this bit and the id of its scope, which may be 0. */
static const uint64_t NO_STEP = UINT64_C(1) << 63;

static _Thread_local struct {
    struct pushed {
        const void *domain;
        uint64_t handle;
        const char *hlo_title;
    } at[DEEPEST];
    size_t len;
    size_t too_deep; /* ranges that did not fit */
    bool has_step;   /* a step within a step is an ordinary range */
} stack;

static uint64_t open_step(const char *name)
{
    int64_t number;
    if (stack.has_step || !name || !sd_names_step(name, &number) || !sd_session_is_live())
        return 0;
    return sd_step_open(SD__PB__STEP__SOURCE__ANNOTATION, number);
}

uint64_t sd_range_start(enum sd_range_use use, const char *name)
{
    SD_KEEP_ERRNO;
    uint64_t token = use == SD_RANGE_OF_JOB ? open_step(name) : 0;
    if (token)
        return token;
    if (use == SD_RANGE_IGNORED || !sd_session_has_begun())
        return NO_STEP;
    return NO_STEP |
           (use == SD_RANGE_OF_XLA ? sd_scope_begin_hlo(name) : sd_scope_begin_range(name));
}

void sd_range_end(uint64_t handle)
{
    SD_KEEP_ERRNO;
    if (!sd_session_has_begun())
        return;
    if (handle & NO_STEP)
        sd_scope_end((uint32_t)handle);
    else
        sd_step_close(handle);
}

void sd_range_push(const void *domain, enum sd_range_use use, const char *name)
{
    uint64_t handle = stack.len < DEEPEST ? sd_range_start(use, name) : 0;
    /* Beginning a step can run Python code, which may push ranges too. */
    if (stack.len == DEEPEST) {
        stack.too_deep++;
        return;
    }
    stack.at[stack.len++] = (struct pushed){domain, handle, use == SD_RANGE_OF_XLA ? name : NULL};
    stack.has_step |= !(handle & NO_STEP);
}

void sd_range_pop(const void *domain)
{
    if (stack.too_deep) {
        stack.too_deep--;
        return;
    }
    size_t after = stack.len;
    while (after && stack.at[after - 1].domain != domain)
        after--;
    if (!after)
        return;
    uint64_t handle = stack.at[after - 1].handle;
    memmove(&stack.at[after - 1], &stack.at[after], (stack.len-- - after) * sizeof *stack.at);
    stack.has_step &= (handle & NO_STEP) != 0;
    sd_range_end(handle);
}

const char *sd_range_hlo_title(void)
{
    for (size_t i = stack.len; i-- > 0;)
        if (stack.at[i].hlo_title && *stack.at[i].hlo_title)
            return stack.at[i].hlo_title;
    return NULL;
}

void sd_range_mark(const char *name)
{
    SD_KEEP_ERRNO;
    open_step(name);
}
