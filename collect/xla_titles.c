#include "collect/xla_titles.h"

#include <stdatomic.h>
#include <string.h>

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
    size_t len = strnlen(text, LONGEST_TITLE);
    const char *copy = (kept_bytes += len) < MOST_BYTES ? strndup(text, len) : NULL;
    return copy ? copy : "";
}
