/* Idle time by its cause and the scope to blame, in rows named `input` or `input: SCOPE`. */
#include "analyze/timeline/breakdowns.h"

struct charging {
    struct sd_breakdown_tally *tally;
    const struct sd_idle_gap *gap;
};

static uint32_t name_of(const struct charging *charging, enum sd_cause cause, uint32_t scope)
{
    struct sd_names *names = &charging->gap->host->source->names;
    uint32_t *known = &charging->tally->cause_names[cause];
    if (scope == SD_NO_NAME) {
        *known = *known ? *known : sd_intern(names, sd_cause_name(cause)) + 1;
        return *known - 1;
    }
    struct sd_text *name = &charging->tally->scratch;
    name->len = 0;
    sd_text_puts(name, sd_cause_name(cause));
    sd_text_puts(name, SD_CAUSE_SEPARATOR);
    sd_text_puts(name, sd_name(names, scope));
    return sd_names_add(names, name->at, name->len);
}

/* What is unknown has no rows, since it is whatever the others leave. */
static void add_part(void *context, enum sd_cause cause, uint32_t scope, int64_t ns)
{
    const struct charging *charging = context;
    if (cause != SD_CAUSE_UNKNOWN)
        sd_tally_idle(charging->tally, charging->gap, name_of(charging, cause, scope), ns);
}

static void charge(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap)
{
    sd_explain_gap(gap->host, gap->times, gap->work, gap->origin, add_part,
                   &(struct charging){tally, gap});
}

const struct sd_breakdown sd_causes_breakdown = {
    .role = SD_ROLE_CAUSES,
    .key = "idle causes",
    .measure_count = 3,
    .shorten = sd_strdup,
    .charge = charge,
    .digest_table = 11,
};
