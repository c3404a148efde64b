/* Splits the gaps in a GPU's work among their causes, by what the host did meanwhile. */
#ifndef SD_TIMELINE_IDLE_H
#define SD_TIMELINE_IDLE_H

#include "formats/model/source.h"

struct sd_activity_span;
typedef SD_VEC(struct sd_activity_span) sd_activity_spans;

/* The scopes of one batch, arranged for looking into gaps. */
struct sd_host_activity {
    struct sd_source *source;
    const struct sd_batch *batch;
    sd_activity_spans spans[SD_CAUSE_HOST];
    sd_activity_spans any;    /* the times in which any of those can be to blame */
    struct sd_interval quiet; /* the latest that was found between two of these */
    sd_ranges annotations;
};

void sd_host_activity_open(struct sd_host_activity *host, struct sd_source *source,
                           const struct sd_batch *batch);
void sd_host_activity_free(struct sd_host_activity *host);

/* Gets a part of a gap, with the scope that is to blame for it or SD_NO_NAME. */
typedef void sd_cause_visitor(void *context, enum sd_cause cause, uint32_t scope, int64_t ns);

/* Visits all the parts of a gap in order, given the work that ends it. */
void sd_explain_gap(struct sd_host_activity *host, struct sd_interval gap,
                    const struct sd_work *ending, const struct sd_origin *origin,
                    sd_cause_visitor *visit, void *context);

#endif
