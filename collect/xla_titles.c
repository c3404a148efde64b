#include "collect/xla_titles.h"

#include <stdatomic.h>
#include <string.h>

#include "collect/session.h"
#include "formats/wire/range_names.h"

enum {
    LONGEST_TITLE = 1024,
    MOST_BYTES = 64 << 20,
};

static atomic_bool is_allowed;
static atomic_size_t kept_bytes;

void sd_xla_allow_titles(void)
{
    is_allowed = true;
}

bool sd_xla_titles_are_allowed(void)
{
    return is_allowed;
}

/* XLA registers a title once, and a large model has more of them than sd_keep has room for. */
const char *sd_xla_keep_title(const char *text)
{
    if (!text || strncmp(text, SD_HLO_TITLE, strlen(SD_HLO_TITLE)) != 0)
        return "";
    /* The first title comes after CUDA has started, and before XLA builds any graph. */
    static atomic_bool has_title;
    if (!atomic_exchange(&has_title, true) && sd_session_has_begun())
        sd_session_follow_graph_nodes();
    size_t len = strnlen(text, LONGEST_TITLE);
    const char *copy = atomic_fetch_add(&kept_bytes, len) < MOST_BYTES ? strndup(text, len) : NULL;
    return copy ? copy : "";
}
