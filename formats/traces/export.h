/*
 * Tracks as a Chrome trace for Perfetto. Each track is a process, and `args` hold all else that
 * the model has, so that reading the file back gives the same tracks.
 */
#ifndef SD_TRACES_EXPORT_H
#define SD_TRACES_EXPORT_H

#include <zlib.h>

#include "formats/model/source.h"

#define SD_EXPORT_OPENING "{\"stepdiff_export\":"

enum {
    SD_EXPORT_VERSION = 1
};

struct sd_export {
    gzFile file;
    struct sd_names strings;
    sd_strings quoted; /* each of those as JSON */
    struct sd_text pending;
    sd_facts facts;
    bool is_window;
    int64_t tracks, base;
    /* These number the threads and processes of all sources, by the source and their own number. */
    struct sd_names threads, processes;
    uint32_t sources;
};

/* Begins writing to a duplicate of the descriptor. */
int sd_export_begin(struct sd_export *export, int file, bool compress, struct sd_error *err);
/* Writes all the tracks of a source, given all their joined work. */
void sd_export_source(struct sd_export *export, const struct sd_source *source,
                      const struct sd_batch *batch);
/* Frees the export. Only one that `is_whole` gets its end. Returns false if a write failed. */
bool sd_export_end(struct sd_export *export, bool is_whole);

#endif
