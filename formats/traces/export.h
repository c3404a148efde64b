/*
 * Tracks as a Chrome trace for Perfetto. Each track is a process, and `args` hold all else that
 * the model has, so that reading the file back gives the same tracks.
 */
#ifndef SD_TRACES_EXPORT_H
#define SD_TRACES_EXPORT_H

#include <stdio.h>
#include <zlib.h>

#include "formats/model/source.h"

#define SD_EXPORT_OPENING "{\"stepdiff_export\":"

enum {
    SD_EXPORT_VERSION = 1
};

struct sd_export {
    FILE *stream;
    z_stream *gzip; /* or NULL */
    struct sd_text pending;
    sd_facts facts;
    bool is_window;
    int64_t tracks, base;
};

/* Failed writes show in the stream's own error flag. */
void sd_export_begin(struct sd_export *export, FILE *stream, bool compress);
/* Writes all the tracks of a source, given all their joined work. */
void sd_export_source(struct sd_export *export, const struct sd_source *source,
                      const struct sd_batch *batch);
/* With `stream` set to NULL, it only frees. */
void sd_export_end(struct sd_export *export);

#endif
