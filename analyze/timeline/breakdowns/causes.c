/* Idle time by its cause and the scope to blame, in rows named `input` or `input: SCOPE`. */
#include "analyze/timeline/breakdowns.h"

struct charging {
    struct sd_breakdown_tally *tally;
    const struct sd_idle_gap *gap;
};

static void add_part(void *context, enum sd_cause cause, uint32_t scope, int64_t ns)
{
    const struct charging *charging = context;
    struct sd_names *names = &charging->gap->host->source->names;
    struct sd_text *name = &charging->tally->scratch;
    name->len = 0;
    sd_text_puts(name, sd_cause_name(cause));
    if (scope != SD_NO_NAME) {
        sd_text_puts(name, SD_CAUSE_SEPARATOR);
        sd_text_puts(name, sd_name(names, scope));
    }
    sd_tally_idle(charging->tally, charging->gap, sd_names_add(names, name->at, name->len), ns);
}

static void charge(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap)
{
    sd_explain_gap(gap->host, gap->times, gap->work, add_part, &(struct charging){tally, gap});
}

const struct sd_breakdown sd_causes_breakdown = {
    .role = SD_ROLE_CAUSES,
    .key = "idle causes",
    .measure_count = 3,
    .shorten = sd_strdup,
    .charge = charge,
    .digest_table = 11,
};
