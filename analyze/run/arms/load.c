/* Turns an experiment's entries into summarised runs, reading them in parallel. */
#include "analyze/run/arms/arms.h"
#include "formats/base/files.h"
#include "formats/base/parallel.h"

struct load {
    struct sd_measured_run *run;
    struct sd_run *fragment; /* read but not summarised, since other ranks may join it */
    bool is_stray;           /* a file in an arm's directory that holds no run */
    bool lacks_metric;       /* it holds series, but not the one that --metric names */
};

struct loading {
    const struct sd_read_options *reading;
    const struct sd_scoring *scoring;
    SD_VEC(struct load) loads;
};

static void free_summary(struct sd_summary *summary)
{
    sd_summary_free(summary);
    free(summary);
}

void sd_summary_cache_free(struct sd_summary_cache *cache)
{
    SD_EACH (summary, &cache->summaries)
        free_summary(*summary);
    sd_vec_free(&cache->summaries);
    sd_names_free(&cache->paths);
}

static void drop_fragment(struct load *load)
{
    if (load->fragment)
        sd_run_free(load->fragment);
    free(load->fragment);
    load->fragment = NULL;
}

/* A run that ended before the scored steps has failed, and spoils no other. */
static void summarize(struct load *load, const struct sd_scoring *scoring)
{
    struct sd_error err;
    load->run->failure = sd_strdup(sd_fact(&load->fragment->facts, SD_FACT_FAILURE));
    load->run->summary = sd_alloc(1, sizeof *load->run->summary);
    if (sd_summarize(load->fragment, scoring, load->run->summary, &err) < 0) {
        if (!load->run->failure)
            load->run->failure = sd_strdup(err.message + err.detail);
        free_summary(load->run->summary);
        load->run->summary = NULL;
    }
    drop_fragment(load);
}

/* A directory with all ranks is summarised at once, so that few runs are in memory together. */
static bool may_be_fragment(const struct load *load)
{
    if (load->run->entry->origin == SD_PATH_ORIGIN_LAUNCHED)
        return false;
    if (!sd_is_directory(load->run->entry->path))
        return true;
    const char *world_size = sd_fact(&load->fragment->facts, SD_FACT_WORLD_SIZE);
    size_t ranks = load->fragment->profiles.len;
    return world_size && ranks > 0 && ranks < strtoull(world_size, NULL, 10);
}

static int read_entry(void *context, size_t index, struct sd_error *err)
{
    const struct loading *loading = context;
    struct load *load = &loading->loads.at[index];
    const struct sd_entry *entry = load->run->entry;
    load->fragment = sd_alloc(1, sizeof *load->fragment);
    int rc = sd_run_load(load->fragment, entry->path, loading->reading, err);
    if (rc == 0) {
        if (!may_be_fragment(load))
            summarize(load, loading->scoring);
        return 0;
    }
    drop_fragment(load);
    if (rc != SD_FOREIGN || entry->origin == SD_PATH_ORIGIN_NAMED)
        return -1;
    load->run->failure = sd_strdup(err->message + err->detail);
    load->lacks_metric = err->kind == SD_ERROR_NO_SUCH_METRIC;
    load->is_stray = entry->origin == SD_PATH_ORIGIN_FOUND && !sd_is_directory(entry->path);
    return 0;
}

/* Files can be fragments of one run only if the design puts them in the same place. */
static uint32_t number_place(struct sd_names *places, const struct sd_entry *entry)
{
    char *key = sd_format("%s\n%s\n%lld", entry->arm, entry->wave ? entry->wave : "",
                          (long long)entry->order);
    uint32_t number = sd_intern(places, key);
    free(key);
    return number;
}

static int join_fragments(struct loading *loading, struct sd_error *err)
{
    struct sd_names names = {0};
    SD_VEC(sd_fragments) places = {0};
    SD_EACH (load, &loading->loads) {
        if (!load->fragment)
            continue;
        uint32_t place = number_place(&names, load->run->entry);
        while (places.len <= place)
            sd_append(&places);
        sd_push(&places.at[place], load->fragment);
    }
    int rc = 0;
    SD_EACH (fragments, &places) {
        rc = rc < 0 ? rc : sd_join_fragments(fragments, err);
        sd_vec_free(fragments);
    }
    sd_vec_free(&places);
    sd_names_free(&names);
    return rc;
}

static int summarize_joined(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    const struct loading *loading = context;
    struct load *load = &loading->loads.at[index];
    if (load->fragment && load->fragment->path)
        summarize(load, loading->scoring);
    return 0;
}

/* An arm that has only stray files keeps one as a failed run, so that the cause is reported. */
static void keep_one_stray(struct loading *loading)
{
    struct sd_names served = {0};
    SD_EACH (load, &loading->loads)
        if (!load->is_stray)
            sd_intern(&served, load->run->entry->arm);
    for (int needs_series = 1; needs_series >= 0; needs_series--) {
        SD_EACH (load, &loading->loads) {
            size_t count = sd_names_count(&served);
            if (load->lacks_metric >= needs_series &&
                sd_intern(&served, load->run->entry->arm) == count)
                load->is_stray = false;
        }
    }
    sd_names_free(&served);
}

static struct sd_measured_run run_of(const struct sd_entry *entry, struct sd_summary_cache *cache)
{
    const char *path = entry->path;
    uint32_t number = cache && path ? sd_names_find(&cache->paths, path, strlen(path)) : SD_NO_NAME;
    return (struct sd_measured_run){
        .entry = entry,
        .label = sd_strdup(path),
        .wave = sd_strdup(entry->wave),
        .node = sd_strdup(entry->node),
        .order = entry->order,
        .is_rerun = entry->is_rerun,
        .failure = sd_strdup(entry->failure),
        .summary = number != SD_NO_NAME ? cache->summaries.at[number] : NULL,
        .cached = number != SD_NO_NAME,
        .peak_bytes = entry->peak_bytes > 0 ? entry->peak_bytes : SD_UNKNOWN,
    };
}

static void finish_load(struct load *load, struct sd_summary_cache *cache, sd_warnings *warnings)
{
    struct sd_measured_run *run = load->run;
    run->cached = cache && run->entry->origin == SD_PATH_ORIGIN_LAUNCHED && !run->failure &&
                  run->summary && sd_intern(&cache->paths, run->label) == cache->summaries.len;
    if (run->cached)
        sd_push(&cache->summaries, run->summary);
    if (load->is_stray)
        sd_warn(warnings, SD_WARN_NOT_A_RUN, "%s is ignored: %s", run->label, run->failure);
    /* A fragment that is still here has joined another. */
    if (load->is_stray || load->fragment)
        run->entry = NULL;
    drop_fragment(load);
}

int sd_load_runs(const struct sd_experiment *experiment, const struct sd_read_options *reading,
                 const struct sd_scoring *scoring, struct sd_summary_cache *cache,
                 struct sd_measurements *all, struct sd_error *err)
{
    struct loading loading = {reading, scoring};
    SD_EACH (entry, &experiment->entries)
        sd_push(&all->runs, run_of(entry, cache));
    SD_EACH (run, &all->runs)
        if (run->label && !run->failure && !run->cached)
            sd_push(&loading.loads, (struct load){run});
    bool failed = sd_parallel(loading.loads.len, read_entry, &loading, err) < 0 ||
                  join_fragments(&loading, err) < 0 ||
                  sd_parallel(loading.loads.len, summarize_joined, &loading, err) < 0;
    keep_one_stray(&loading);
    SD_EACH (load, &loading.loads)
        finish_load(load, cache, &all->warnings);
    sd_vec_free(&loading.loads);
    sd_drop_duplicates(all);
    return failed ? -1 : 0;
}
