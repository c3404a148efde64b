/* GPU time by what the host was doing when it launched the work: the keys of --by. */
#include "analyze/timeline/breakdowns.h"

static uint32_t label_of(const struct sd_breakdown *self, const struct sd_batch *batch, size_t work)
{
    return batch->origins.len ? batch->origins.at[work].labels[self->by] : SD_NO_NAME;
}

static uint32_t measure(const struct sd_breakdown *self, const struct sd_batch *batch, size_t index,
                        int64_t *measures)
{
    const struct sd_work *work = &batch->work.at[index];
    measures[SD_MEASURE_COUNT] = 1;
    measures[SD_MEASURE_TIME] = work->end - work->start;
    measures[SD_MEASURE_IDLE] = 0;
    return work->kind == SD_WORK_KERNEL ? label_of(self, batch, index) : SD_NO_NAME;
}

/* A gap belongs to the row of the work that ends it. */
static void charge(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap)
{
    sd_tally_idle(tally, gap, gap->origin->labels[tally->breakdown->by],
                  gap->times.end - gap->times.begin);
}

#define BY(which, its_noun, table)                                                                 \
    {                                                                                              \
        .role = SD_ROLE_SCOPES, .by = (which), .key = "scopes", .noun = (its_noun),                \
        .measure_count = 3, .shorten = sd_strdup, .measure = measure, .charge = charge,            \
        .digest_table = (table)                                                                    \
    }

const struct sd_breakdown sd_scope_breakdowns[SD_KEYS] = {
    BY(SD_BY_OP, "operator", 7),
    BY(SD_BY_PHASE, "phase", 8),
    BY(SD_BY_MODULE, "module", 9),
    BY(SD_BY_RANGE, "range", 10),
};
