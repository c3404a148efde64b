/* What only the Python hook calls. Unlike stepdiff.h, this may change with any release. */
#include "collect/detail.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/scopes.h"
#include "collect/session.h"
#include "collect/xla_titles.h"

SD_EXPORT uint32_t stepdiff_hook_begin(int kind, const char *name);
SD_EXPORT void stepdiff_hook_end(uint32_t id);
SD_EXPORT void stepdiff_hook_follow_ops(void (*follower)(int is_on));
SD_EXPORT void stepdiff_hook_name_hlo(void);
SD_EXPORT void stepdiff_hook_cannot_record(const char *reason);

/* A scope alone begins no recording, so a data loader's workers start no threads for theirs. */
uint32_t stepdiff_hook_begin(int kind, const char *name)
{
    SD_KEEP_ERRNO;
    return sd_session_has_begun() ? sd_scope_begin((Sd__Pb__Scope__Kind)kind, name) : 0;
}

void stepdiff_hook_end(uint32_t id)
{
    SD_KEEP_ERRNO;
    if (sd_session_has_begun())
        sd_scope_end(id);
}

void stepdiff_hook_follow_ops(void (*follower)(int is_on))
{
    sd_detail_follow(follower);
}

void stepdiff_hook_name_hlo(void)
{
    sd_xla_allow_titles();
}

void stepdiff_hook_cannot_record(const char *reason)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_emit_fact(SD_NATIVE_NO_OPS, reason);
}
