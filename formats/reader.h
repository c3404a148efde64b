/* A format is one `struct sd_reader` and one row in readers.c. Readers bid for a file. */
#ifndef SD_READER_H
#define SD_READER_H

#include "formats/io/input.h"
#include "formats/model/source.h"

/* What the user said about reading. Any of it may be NULL or empty. */
struct sd_read_options {
    const char *metric;  /* --metric: the series or column to score */
    const char *pattern; /* --pattern: finds steps in a log of no known format */
    const char *member;  /* NAME of FILE#NAME */
    sd_strings counted;  /* --count */
    unsigned keys;       /* --by: a bit for each enum sd_key */
};

enum {
    SD_BID_NONE = 0,
    SD_BID_FALLBACK = 10, /* any text may turn out to be a log */
    SD_BID_LIKELY = 50,
    SD_BID_CERTAIN = 100,
};

enum {
    /* From a reader: the file holds nothing of use. A run's directory may hold such files. */
    SD_FOREIGN = -2
};

struct sd_reader {
    const char *name;
    /* Sees the start of the file, after gunzip, and returns a bid. */
    int (*probe)(struct sd_slice head);
    /*
     * Returns 0, or -1 or SD_FOREIGN with an error that gives the place and the cause but not the
     * path. A cut file gives what is whole, and a warning. Several files may be read at once.
     */
    int (*read)(struct sd_input *input, const struct sd_read_options *options,
                struct sd_source *source, struct sd_error *err);
};

/* Reads an open input, or a path, with the reader that bids highest. The caller frees `source`. */
int sd_read_input(struct sd_input *input, const struct sd_read_options *options,
                  struct sd_source *source, struct sd_error *err);
int sd_read_path(const char *path, const struct sd_read_options *options, struct sd_source *source,
                 struct sd_error *err);

#endif
