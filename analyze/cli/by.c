#include "analyze/cli/by.h"

#include <strings.h>

#include "formats/reader.h"

static int take_key(void *field, const char *value, struct sd_error *err)
{
    for (enum sd_key key = 0; key < SD_KEYS; key++) {
        if (strcasecmp(value, sd_key_name(key)) == 0) {
            *(unsigned *)field = 1U << key;
            return 0;
        }
    }
    return sd_fail(err, "'%s' is not op, phase, module or range", value);
}

const struct sd_option sd_by_options[] = {
    {"by", 0, "KEY", "break GPU time down by: op, phase, module or range", take_key,
     offsetof(struct sd_read_options, keys)},
    {0},
};
