/* The files of one run, and how each is read. */
#ifndef SD_RUN_LISTING_H
#define SD_RUN_LISTING_H

#include "formats/reader.h"

struct sd_run_file {
    char *path;
    char *twin;    /* the same events in a poorer form, read only if `path` is unusable */
    char *refusal; /* why it is of no use, once that is known; without its path */
    bool is_marks; /* the times at which a recorded job printed its steps */
    bool is_trace, is_digest, is_receipt;
    bool wants_marks; /* it has GPU work, but no steps of its own */
    bool is_dropped;  /* to be removed by sd_listing_compact */
    struct sd_source source;
};

struct sd_listing {
    const char *path;
    bool is_directory;
    struct sd_read_options options;
    SD_VEC(struct sd_run_file) files; /* recordings before other traces, and digests last */
};

/* Lists a file, FILE#NAME or a directory. Free the listing whatever the result. */
int sd_listing_open(struct sd_listing *listing, const char *path,
                    const struct sd_read_options *options, struct sd_error *err);
void sd_listing_free(struct sd_listing *listing);

/* These remove the files marked as dropped, or those of a folder. Call them before any is read. */
void sd_listing_compact(struct sd_listing *listing);
void sd_listing_drop_folder(struct sd_listing *listing, const char *relative);

/*
 * Fills a file's source, or its refusal, and passes its work through the join to `sink`. Different
 * files may be read at once.
 */
int sd_listing_read(struct sd_listing *listing, struct sd_run_file *file, struct sd_sink *sink,
                    struct sd_error *err);

/* Returns the logged step marks of that host if it has any, else the longest; or NULL. */
struct sd_track *sd_listing_marks(const struct sd_listing *listing, const char *host);

/*
 * Decides on a file that has been read, given the run's first trace, which it also keeps track of.
 * 1 admits it; 0 refuses it for repeating that trace's work; -1 means that it is of another run.
 */
int sd_listing_admit(const struct sd_listing *listing, const struct sd_run_file **first_trace,
                     struct sd_run_file *file, struct sd_error *err);

/* A file's path within the run's directory, or its name if it is the whole run. */
const char *sd_listing_name(const struct sd_listing *listing, const struct sd_run_file *file);

/* Gives the error for a listing of which no file was of use, and returns SD_FOREIGN. */
int sd_listing_refuse(const struct sd_listing *listing, struct sd_error *err);

/* Explains, with the way to pass them, that a directory holds several runs. */
int sd_fail_several_runs(const char *path, struct sd_error *err);

#endif
