/* What one file holds: the thing that every reader fills. A zeroed one is empty. */
#ifndef SD_MODEL_SOURCE_H
#define SD_MODEL_SOURCE_H

#include "formats/model/facts.h"
#include "formats/model/log.h"
#include "formats/model/profile.h"

struct sd_source;

/* Takes the batches of one file after another. */
struct sd_sink {
    int (*take)(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                struct sd_error *err);
    /* Ends a file, whether or not it was read well. It is not the reader that calls this. */
    int (*finish)(struct sd_sink *sink, struct sd_source *source, struct sd_error *err);
    /* The tables that are wanted from a digest, up to a NULL. */
    const struct sd_breakdown *const *breakdowns;
    unsigned keys; /* a bit for each enum sd_key whose scopes are wanted */
};

struct sd_source {
    struct sd_sink *sink;  /* set before reading; without one, the work is passed over */
    const char *format;    /* a reader's name; a reader may set a more exact one */
    char *digested_format; /* only in a digest: that of its trace, to which `format` points */
    sd_facts facts;
    sd_warnings warnings; /* without the file's name, which the caller adds */
    struct sd_log log;
    struct sd_names names; /* of the tracks and profiles */
    SD_VEC(struct sd_track) tracks;
    bool has_work;        /* on any track */
    bool lacks_scopes;    /* it is a digest from before they were stored */
    sd_profiles profiles; /* from a digest, or from the sink */
    /* A profiler's window, taken after warm-up, so no steps are skipped by default. */
    bool is_window;
    /* The Unix time, in ns, at which the tracks' clock read 0, where the file says; else 0. */
    int64_t clock_zero;
};

/* Appends an empty track whose rank and memory limit are unknown. */
struct sd_track *sd_source_add_track(struct sd_source *source);
/*
 * Passes a batch to the sink, which may change it. Before the first batch the source must have its
 * facts, and all its tracks with their steps.
 */
int sd_source_emit(struct sd_source *source, struct sd_batch *batch, struct sd_error *err);
bool sd_source_has_work(const struct sd_source *source);
void sd_source_free(struct sd_source *source);

#endif
