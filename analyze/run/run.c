#include "analyze/run/run.h"

#include <pthread.h>

#include "analyze/run/metric.h"
#include "analyze/run/ranks.h"
#include "analyze/run/remarks.h"
#include "analyze/timeline/timeline.h"

struct loading {
    struct sd_run *run;
    struct sd_listing *listing;
    sd_job *reduced;
    void *context;
    pthread_mutex_t names_lock;
};

/* Keeps only profiles, so that memory holds the events of one file a thread. */
static int load_file(void *context, size_t index, struct sd_error *err)
{
    struct loading *loading = context;
    struct sd_run_file *file = &loading->listing->files.at[index];
    if (sd_listing_read(loading->listing, file, err) < 0)
        return -1;
    if (!file->is_trace)
        return 0;
    struct sd_source *source = &file->source;
    if (sd_reduce_source(source, err) < 0)
        return sd_fail_within(err, "%s", file->path);
    if (loading->reduced && loading->reduced(loading->context, index, err) < 0)
        return -1;
    pthread_mutex_lock(&loading->names_lock);
    SD_EACH (profile, &source->profiles)
        sd_profile_rename(profile, &source->names, &loading->run->names);
    pthread_mutex_unlock(&loading->names_lock);
    sd_names_free(&source->names);
    return 0;
}

static void add_format(struct sd_run *run, const char *format)
{
    SD_EACH (known, &run->formats)
        if (sd_same(*known, format))
            return;
    sd_push(&run->formats, sd_strdup(format));
}

static void move_profiles(struct sd_run *run, sd_profiles *profiles)
{
    SD_EACH (profile, profiles)
        sd_push(&run->profiles, *profile);
    sd_vec_free(profiles);
}

static int take_file(struct sd_run *run, struct sd_run_file *file, struct sd_error *err)
{
    struct sd_source *source = &file->source;
    const char *known_id = sd_fact(&run->facts, SD_FACT_RUN_ID);
    const char *id = sd_fact(&source->facts, SD_FACT_RUN_ID);
    if (known_id && id && !sd_same(known_id, id))
        return sd_fail(err, "%s is from another launch", file->path);
    if (sd_log_merge(&run->log, &source->log, err) < 0)
        return sd_fail_within(err, "%s", file->path);
    add_format(run, source->format);
    sd_facts_add_all(&run->facts, &source->facts);
    run->has_trace |= file->is_trace;
    run->is_window |= source->is_window;
    move_profiles(run, &source->profiles);
    return 0;
}

/* Traces come first, since their facts are the more exact. */
static int take_files(struct sd_run *run, struct sd_listing *listing, struct sd_error *err)
{
    const struct sd_run_file *first_trace = NULL;
    for (int traces = 1; traces >= 0; traces--) {
        SD_EACH (file, &listing->files) {
            if (file->refusal || file->is_receipt || file->is_trace != traces)
                continue;
            int admitted = sd_listing_admit(listing, &first_trace, file, err);
            if (admitted < 0)
                return -1;
            if (admitted && take_file(run, file, err) < 0)
                return sd_fail_several_runs(listing->path, err);
        }
    }
    return run->formats.len ? 0 : sd_listing_refuse(listing, err);
}

/* Without a trace, the arrival of the job's lines can still time its steps. */
static int take_marks(struct sd_run *run, const struct sd_listing *listing, struct sd_error *err)
{
    struct sd_track *marks = sd_listing_marks(listing, NULL);
    if (!marks || run->has_trace)
        return 0;
    return sd_reduce_track(&(struct sd_source){0}, marks, &run->profiles, err);
}

static int load(struct loading *loading, struct sd_error *err)
{
    struct sd_run *run = loading->run;
    struct sd_listing *listing = loading->listing;
    if (sd_parallel(listing->files.len, load_file, loading, err) < 0)
        return -1;
    int rc = take_files(run, listing, err);
    if (rc < 0 || sd_run_choose_metric(run, listing, err) < 0 || take_marks(run, listing, err) < 0)
        return rc < 0 ? rc : -1;
    sd_gather_remarks(listing, &run->warnings);
    /* What one file holds is one run, whatever it looks like. */
    if (sd_find_ranks(run, listing->is_directory, err) < 0)
        return sd_fail_several_runs(listing->path, err);
    return 0;
}

int sd_run_load_listing(struct sd_run *run, struct sd_listing *listing, sd_job *reduced,
                        void *context, struct sd_error *err)
{
    *run = (struct sd_run){.path = sd_strdup(listing->path)};
    return load(&(struct loading){run, listing, reduced, context, PTHREAD_MUTEX_INITIALIZER}, err);
}

int sd_run_load(struct sd_run *run, const char *path, const struct sd_read_options *options,
                struct sd_error *err)
{
    *run = (struct sd_run){0};
    struct sd_listing listing;
    int rc = sd_listing_open(&listing, path, options, err);
    if (rc == 0)
        rc = sd_run_load_listing(run, &listing, NULL, NULL, err);
    sd_listing_free(&listing);
    return rc;
}

static int visit_files(struct sd_listing *listing, sd_track_visitor *visit, void *context,
                       struct sd_error *err)
{
    const struct sd_run_file *first_trace = NULL;
    SD_EACH (file, &listing->files) {
        if (sd_listing_read(listing, file, err) < 0)
            return -1;
        int admitted = file->is_trace ? sd_listing_admit(listing, &first_trace, file, err) : 0;
        if (admitted < 0)
            return -1;
        SD_EACH (track, &file->source.tracks) {
            if (admitted && visit(context, &file->source, track, err) < 0)
                return -1;
            if (file->is_trace)
                sd_track_free(track);
        }
        sd_names_free(&file->source.names);
    }
    if (first_trace && !first_trace->is_digest)
        return 0;
    if (listing->files.len == 1 && listing->files.at[0].refusal)
        return sd_listing_refuse(listing, err);
    return sd_fail(err, "%s: holds no trace; logs and digests have no timeline", listing->path);
}

int sd_run_visit(const char *path, const struct sd_read_options *options, sd_track_visitor *visit,
                 void *context, sd_warnings *warnings, struct sd_error *err)
{
    struct sd_listing listing;
    int rc = sd_listing_open(&listing, path, options, err);
    if (rc == 0)
        rc = visit_files(&listing, visit, context, err);
    if (rc == 0)
        sd_gather_remarks(&listing, warnings);
    sd_listing_free(&listing);
    return rc < 0 ? -1 : 0;
}

int sd_run_absorb(struct sd_run *run, struct sd_run *part, struct sd_error *err)
{
    if (sd_log_merge(&run->log, &part->log, err) < 0)
        return sd_fail_within(err, "%s", part->path);
    SD_EACH (format, &part->formats)
        add_format(run, *format);
    sd_facts_add_all(&run->facts, &part->facts);
    sd_warn_all(&run->warnings, part->path, &part->warnings);
    SD_EACH (profile, &part->profiles)
        sd_profile_rename(profile, &part->names, &run->names);
    move_profiles(run, &part->profiles);
    return sd_find_ranks(run, false, err);
}

void sd_run_free(struct sd_run *run)
{
    free(run->path);
    sd_strings_free(&run->formats);
    sd_facts_free(&run->facts);
    sd_warnings_free(&run->warnings);
    sd_log_free(&run->log);
    sd_names_free(&run->names);
    sd_profiles_free(&run->profiles);
    sd_vec_free(&run->ranks);
    *run = (struct sd_run){0};
}
