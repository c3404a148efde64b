/* What one file holds: the thing that every reader fills. A zeroed one is empty. */
#ifndef SD_MODEL_SOURCE_H
#define SD_MODEL_SOURCE_H

#include "formats/model/facts.h"
#include "formats/model/log.h"
#include "formats/model/profile.h"

struct sd_source {
    const char *format;    /* a reader's name; a reader may set a more exact one */
    char *digested_format; /* only in a digest: that of its trace, to which `format` points */
    sd_facts facts;
    sd_warnings warnings; /* without the file's name, which the caller adds */
    struct sd_log log;
    struct sd_names names; /* of the tracks and profiles */
    SD_VEC(struct sd_track) tracks;
    sd_profiles profiles; /* from a digest */
    /* A profiler's window, taken after warm-up, so no steps are skipped by default. */
    bool is_window;
    /* The Unix time, in ns, at which the tracks' clock read 0, where the file says; else 0. */
    int64_t clock_zero;
};

/* Appends an empty track whose rank and memory limit are unknown. */
struct sd_track *sd_source_add_track(struct sd_source *source);
bool sd_source_has_work(const struct sd_source *source);
void sd_source_free(struct sd_source *source);

#endif
