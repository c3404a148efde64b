/* One execution of a job: its files, read in parallel and merged. */
#ifndef SD_RUN_RUN_H
#define SD_RUN_RUN_H

#include "analyze/run/listing.h"
#include "formats/base/parallel.h"

/* The windows of one rank: consecutive profiles of the run. */
struct sd_rank {
    int64_t number; /* its rank in the job; its place in the run, if some rank is unknown */
    size_t first, count;
    bool has_work;
};

struct sd_run {
    char *path;         /* as the user gave it */
    sd_strings formats; /* distinct, of the files that were of use */
    sd_facts facts;
    sd_facts launched, seen; /* as in a summary */
    sd_warnings warnings;
    struct sd_log log;
    struct sd_names names; /* of the profiles */
    sd_profiles profiles;  /* by rank, then by time */
    SD_VEC(struct sd_rank) ranks;
    unsigned keys;     /* that were asked for with --by */
    bool lacks_scopes; /* some of its traces are digests from before they were stored */
    bool has_trace;    /* even if it holds no GPU work */
    bool is_window;    /* its GPU work comes from profilers' windows, taken after warm-up */
};

/*
 * Reads a file, FILE#NAME or a directory. A run that is known to have failed, or that logged no
 * step, loads without error; a path that holds nothing readable gives SD_FOREIGN.
 * Free the run whatever the result.
 */
int sd_run_load(struct sd_run *run, const char *path, const struct sd_read_options *options,
                struct sd_error *err);

/* Likewise from a listing. `reduced` is given the index of each trace once it holds profiles. */
int sd_run_load_listing(struct sd_run *run, struct sd_listing *listing, sd_job *reduced,
                        void *context, struct sd_error *err);

typedef void sd_trace_visitor(void *context, const struct sd_source *source,
                              const struct sd_batch *work);

/* Reads a run one file at a time, and shows each trace with all its joined work. */
int sd_run_visit(const char *path, const struct sd_read_options *options, sd_trace_visitor *visit,
                 void *context, sd_warnings *warnings, struct sd_error *err);

/* Whether two loaded runs are really different ranks, or different windows, of one job. */
bool sd_runs_are_one_job(const struct sd_run *a, const struct sd_run *b);
/* Moves such a part into `run`. */
int sd_run_absorb(struct sd_run *run, struct sd_run *part, struct sd_error *err);

void sd_run_free(struct sd_run *run);

#endif
