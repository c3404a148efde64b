/* Turns an experiment's entries into summarised runs, reading them in parallel. */
#include "analyze/run/arms/arms.h"
#include "formats/base/files.h"
#include "formats/base/parallel.h"

struct load {
    const struct sd_entry *entry;
    struct sd_run *fragment; /* read but not summarised, since other ranks may join it */
    struct sd_summary *summary;
    char *failure;
    bool cached, dropped;
};

struct loading {
    const struct sd_read_options *reading;
    const struct sd_scoring *scoring;
    struct sd_summary_cache *cache;
    SD_VEC(struct load) loads;
    SD_VEC(struct load *) unread;
};

static void free_summary(struct sd_summary *summary)
{
    if (summary)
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
    load->failure = sd_strdup(sd_fact(&load->fragment->facts, SD_FACT_FAILURE));
    load->summary = sd_alloc(1, sizeof *load->summary);
    if (sd_summarize(load->fragment, scoring, load->summary, &err) < 0) {
        if (!load->failure)
            load->failure = sd_strdup(err.message + err.detail);
        free_summary(load->summary);
        load->summary = NULL;
    }
    drop_fragment(load);
}

/* A directory with all ranks is summarised at once, so that few runs are in memory together. */
static bool may_be_fragment(const struct load *load)
{
    if (load->entry->origin == SD_PATH_ORIGIN_LAUNCHED)
        return false;
    if (!sd_is_directory(load->entry->path))
        return true;
    const char *world_size = sd_fact(&load->fragment->facts, SD_FACT_WORLD_SIZE);
    size_t ranks = load->fragment->profiles.len;
    return world_size && ranks > 0 && ranks < strtoull(world_size, NULL, 10);
}

static int read_entry(void *context, size_t index, struct sd_error *err)
{
    const struct loading *loading = context;
    struct load *load = loading->unread.at[index];
    const struct sd_entry *entry = load->entry;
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
    load->failure = sd_strdup(err->message + err->detail);
    load->dropped = entry->origin == SD_PATH_ORIGIN_FOUND && !sd_is_directory(entry->path);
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
    SD_EACH (load, &loading->unread) {
        if (!(*load)->fragment)
            continue;
        uint32_t place = number_place(&names, (*load)->entry);
        while (places.len <= place)
            sd_append(&places);
        sd_push(&places.at[place], (*load)->fragment);
    }
    int rc = 0;
    SD_EACH (fragments, &places) {
        rc = rc < 0 ? rc : sd_join_fragments(fragments, err);
        sd_vec_free(fragments);
    }
    SD_EACH (load, &loading->unread) {
        if ((*load)->fragment && !(*load)->fragment->path) {
            drop_fragment(*load);
            (*load)->dropped = true;
        }
    }
    sd_vec_free(&places);
    sd_names_free(&names);
    return rc;
}

static int summarize_joined(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    const struct loading *loading = context;
    if (loading->unread.at[index]->fragment)
        summarize(loading->unread.at[index], loading->scoring);
    return 0;
}

static bool is_cacheable(const struct load *load, const struct sd_summary_cache *cache)
{
    return cache && load->entry->origin == SD_PATH_ORIGIN_LAUNCHED;
}

static bool take_from_cache(struct load *load, const struct sd_summary_cache *cache)
{
    const char *path = load->entry->path;
    uint32_t number =
        is_cacheable(load, cache) ? sd_names_find(&cache->paths, path, strlen(path)) : SD_NO_NAME;
    if (number != SD_NO_NAME)
        load->summary = cache->summaries.at[number];
    load->cached = number != SD_NO_NAME;
    return load->cached;
}

static void put_in_cache(struct load *load, struct sd_summary_cache *cache)
{
    if (!is_cacheable(load, cache) || load->failure || !load->summary ||
        sd_intern(&cache->paths, load->entry->path) < cache->summaries.len)
        return;
    sd_push(&cache->summaries, load->summary);
    load->cached = true;
}

static int read_all(struct loading *loading, struct sd_error *err)
{
    SD_EACH (load, &loading->loads) {
        load->failure = sd_strdup(load->entry->failure);
        if (!load->failure && load->entry->path && !take_from_cache(load, loading->cache))
            sd_push(&loading->unread, load);
    }
    if (loading->unread.len == 0)
        return 0;
    if (sd_parallel(loading->unread.len, read_entry, loading, err) < 0 ||
        join_fragments(loading, err) < 0 ||
        sd_parallel(loading->unread.len, summarize_joined, loading, err) < 0)
        return -1;
    SD_EACH (load, &loading->unread)
        put_in_cache(*load, loading->cache);
    return 0;
}

static void hand_over(struct load *load, size_t entry, struct sd_measurements *all)
{
    drop_fragment(load);
    if (load->dropped) {
        if (load->failure)
            sd_warn(&all->warnings, "not-a-run", "%s is passed over: %s", load->entry->path,
                    load->failure);
        free(load->failure);
        return;
    }
    sd_push(&all->runs,
            (struct sd_measured_run){
                .entry = entry,
                .columns = load->entry->columns,
                .label = sd_strdup(load->entry->path),
                .wave = sd_strdup(load->entry->wave),
                .node = sd_strdup(load->entry->node),
                .order = load->entry->order,
                .failure = load->failure,
                .summary = load->summary,
                .cached = load->cached,
                .peak_bytes = load->entry->peak_bytes > 0 ? load->entry->peak_bytes : SD_UNKNOWN,
            });
}

int sd_load_runs(const struct sd_experiment *experiment, const struct sd_read_options *reading,
                 const struct sd_scoring *scoring, struct sd_summary_cache *cache,
                 struct sd_measurements *all, struct sd_error *err)
{
    struct loading loading = {reading, scoring, cache};
    SD_EACH (entry, &experiment->entries)
        sd_push(&loading.loads, (struct load){.entry = entry});
    int rc = read_all(&loading, err);
    for (size_t i = 0; i < loading.loads.len; i++)
        hand_over(&loading.loads.at[i], i, all);
    sd_vec_free(&loading.loads);
    sd_vec_free(&loading.unread);
    sd_drop_duplicates(experiment, all);
    return rc;
}
