/* XLA's *.trace.json.gz. Its events have no `cat`, and belong to rows that metadata events name. */
#ifndef SD_TRACES_XLA_JSON_H
#define SD_TRACES_XLA_JSON_H

#include "formats/traces/chrome.h"
#include "formats/traces/events.h"

struct sd_xla_plane {
    bool is_named, is_device;
    int64_t gpu; /* or -1 */
};

struct sd_xla_row {
    uint32_t plane;
    bool is_named;
    int64_t stream; /* or -1 */
};

/* An event as it is read, before it is known whether its row is the host's or a stream. */
struct sd_xla_event {
    struct sd_work work;
    struct sd_origin origin;
    int64_t step;
    uint32_t row;
    bool is_work; /* if on a stream */
};

/* Begin by setting `events`. */
struct sd_xla_json {
    struct sd_events events;
    bool recognised; /* a plane has one of XLA's names */
    int64_t count;   /* of events */
    struct sd_names pids, row_ids;
    SD_VEC(struct sd_xla_plane) planes;
    SD_VEC(struct sd_xla_row) rows;
    SD_VEC(struct sd_xla_event) early; /* came before the names of their rows */
    struct sd_text scratch;
};

int sd_xla_json_event(struct sd_xla_json *xla, const struct sd_chrome_event *event,
                      struct sd_error *err);
int sd_xla_json_finish(struct sd_xla_json *xla, const char *worker, struct sd_error *err);
void sd_xla_json_free(struct sd_xla_json *xla);

#endif
