#include "analyze/run/run.h"

#include <pthread.h>

#include "analyze/run/metric.h"
#include "analyze/run/ranks.h"
#include "analyze/run/remarks.h"
#include "analyze/timeline/reducer.h"

struct loading {
    struct sd_run *run;
    struct sd_listing *listing;
    sd_job *reduced;
    void *context;
    pthread_mutex_t names_lock;
};

static int load_file(void *context, size_t index, struct sd_error *err)
{
    struct loading *loading = context;
    struct sd_run_file *file = &loading->listing->files.at[index];
    struct sd_reducer reducer = sd_reducer_new();
    if (sd_listing_read(loading->listing, file, &reducer.sink, err) < 0)
        return -1;
    if (!file->is_trace)
        return 0;
    struct sd_source *source = &file->source;
    if (loading->reduced && loading->reduced(loading->context, index, err) < 0)
        return -1;
    pthread_mutex_lock(&loading->names_lock);
    uint32_t *numbers = sd_names_merge(&loading->run->names, &source->names);
    pthread_mutex_unlock(&loading->names_lock);
    SD_EACH (profile, &source->profiles)
        sd_profile_rename(profile, numbers);
    free(numbers);
    SD_EACH (track, &source->tracks)
        sd_track_free(track);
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
    sd_facts_add_all(sd_same(source->format, "manifest") ? &run->launched : &run->seen,
                     &source->facts);
    run->has_trace |= file->is_trace;
    run->is_window |= source->is_window;
    run->lacks_scopes |= file->is_trace && source->lacks_scopes;
    SD_EACH (profile, &source->profiles)
        profile->host = sd_strdup(sd_fact(&source->facts, SD_FACT_HOST));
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
static void take_marks(struct sd_run *run, struct sd_listing *listing)
{
    const struct sd_track *marks = run->has_trace ? NULL : sd_listing_marks(listing, NULL);
    SD_EACH (file, &listing->files)
        if (marks && marks == file->source.tracks.at)
            move_profiles(run, &file->source.profiles);
}

static int load(struct loading *loading, struct sd_error *err)
{
    struct sd_run *run = loading->run;
    struct sd_listing *listing = loading->listing;
    if (sd_parallel(listing->files.len, load_file, loading, err) < 0)
        return -1;
    int rc = take_files(run, listing, err);
    if (rc == 0)
        rc = sd_run_choose_metric(run, listing, err);
    if (rc < 0)
        return rc;
    take_marks(run, listing);
    sd_gather_remarks(listing, &run->warnings);
    /* What one file holds is one run, whatever it looks like. */
    if (sd_find_ranks(run, listing->is_directory, err) < 0)
        return sd_fail_several_runs(listing->path, err);
    return 0;
}

int sd_run_load_listing(struct sd_run *run, struct sd_listing *listing, sd_job *reduced,
                        void *context, struct sd_error *err)
{
    *run = (struct sd_run){.path = sd_strdup(listing->path), .keys = listing->options.keys};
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

int sd_run_absorb(struct sd_run *run, struct sd_run *part, struct sd_error *err)
{
    if (sd_log_merge(&run->log, &part->log, err) < 0)
        return sd_fail_within(err, "%s", part->path);
    SD_EACH (format, &part->formats)
        add_format(run, *format);
    sd_facts_add_all(&run->facts, &part->facts);
    sd_facts_add_all(&run->launched, &part->launched);
    sd_facts_add_all(&run->seen, &part->seen);
    run->lacks_scopes |= part->lacks_scopes;
    sd_warn_all(&run->warnings, part->path, &part->warnings);
    uint32_t *numbers = sd_names_merge(&run->names, &part->names);
    SD_EACH (profile, &part->profiles)
        sd_profile_rename(profile, numbers);
    free(numbers);
    move_profiles(run, &part->profiles);
    return sd_find_ranks(run, false, err);
}

void sd_run_free(struct sd_run *run)
{
    free(run->path);
    sd_strings_free(&run->formats);
    sd_facts_free(&run->facts);
    sd_facts_free(&run->launched);
    sd_facts_free(&run->seen);
    sd_warnings_free(&run->warnings);
    sd_log_free(&run->log);
    sd_names_free(&run->names);
    sd_profiles_free(&run->profiles);
    sd_vec_free(&run->ranks);
    *run = (struct sd_run){0};
}
