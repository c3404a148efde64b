/* Splits the gaps in a GPU's work among their causes, by what the host did meanwhile. */
#ifndef SD_TIMELINE_IDLE_H
#define SD_TIMELINE_IDLE_H

#include "formats/model/source.h"

struct sd_activity_span;

/* The scopes of one batch, arranged for looking into gaps. */
struct sd_host_activity {
    struct sd_source *source;
    const struct sd_batch *batch;
    SD_VEC(struct sd_activity_span) spans[SD_CAUSE_HOST];
    sd_ranges annotations;
};

void sd_host_activity_open(struct sd_host_activity *host, struct sd_source *source,
                           const struct sd_batch *batch);
void sd_host_activity_free(struct sd_host_activity *host);

/* Gets a part of a gap, with the scope that is to blame for it or SD_NO_NAME. */
typedef void sd_cause_visitor(void *context, enum sd_cause cause, uint32_t scope, int64_t ns);

/* Visits the parts of the gap that a piece of the batch's work ends, unless they are unknown. */
void sd_explain_gap(const struct sd_host_activity *host, struct sd_interval gap, size_t work,
                    sd_cause_visitor *visit, void *context);

#endif
