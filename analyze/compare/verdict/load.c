/* Turns an experiment's entries into summarised runs, reading them in parallel. */
#include "analyze/compare/verdict/judging.h"
#include "analyze/compare/verdict/parts.h"
#include "formats/base/files.h"
#include "formats/base/parallel.h"

struct load {
    const struct sd_entry *entry;
    struct sd_run *part; /* read but not summarised, since other ranks may join it */
    struct sd_summary *summary;
    char *failure;
    bool cached, dropped;
};

struct loading {
    const struct sd_criteria *criteria;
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

static void drop_part(struct load *load)
{
    if (load->part)
        sd_run_free(load->part);
    free(load->part);
    load->part = NULL;
}

/* An error as the reason why a run failed, which needs no path. */
static char *reason_from(const struct sd_error *err, const char *path)
{
    const char *reason = err->message;
    if (sd_starts_with(reason, path) && sd_starts_with(reason + strlen(path), ": "))
        reason += strlen(path) + 2;
    return sd_strdup(reason);
}

/* A run that ended before the scored steps has failed, and spoils no other. */
static void summarize(struct load *load, const struct sd_scoring *scoring)
{
    struct sd_error err;
    load->failure = sd_strdup(sd_fact(&load->part->facts, SD_FACT_FAILURE));
    load->summary = sd_alloc(1, sizeof *load->summary);
    if (sd_summarize(load->part, scoring, load->summary, &err) < 0) {
        if (!load->failure)
            load->failure = reason_from(&err, load->entry->path);
        free_summary(load->summary);
        load->summary = NULL;
    }
    drop_part(load);
}

/* A directory with all ranks is summarised at once, so that few runs are in memory together. */
static bool may_be_part(const struct load *load)
{
    if (load->entry->origin == SD_PATH_ORIGIN_LAUNCHED)
        return false;
    if (!sd_is_directory(load->entry->path))
        return true;
    const char *world_size = sd_fact(&load->part->facts, SD_FACT_WORLD_SIZE);
    size_t ranks = load->part->profiles.len;
    return world_size && ranks > 0 && ranks < strtoull(world_size, NULL, 10);
}

static int read_entry(void *context, size_t index, struct sd_error *err)
{
    const struct loading *loading = context;
    struct load *load = loading->unread.at[index];
    const struct sd_entry *entry = load->entry;
    load->part = sd_alloc(1, sizeof *load->part);
    int rc = sd_run_load(load->part, entry->path, &loading->criteria->reading, err);
    if (rc == 0) {
        if (!may_be_part(load))
            summarize(load, &loading->criteria->scoring);
        return 0;
    }
    drop_part(load);
    if (rc != SD_FOREIGN || entry->origin == SD_PATH_ORIGIN_NAMED)
        return -1;
    load->failure = reason_from(err, entry->path);
    load->dropped = entry->origin == SD_PATH_ORIGIN_FOUND && !sd_is_directory(entry->path);
    return 0;
}

/* Files can be parts of one run only if the design puts them in the same place. */
static uint32_t number_slot(struct sd_names *slots, const struct sd_entry *entry)
{
    char *key = sd_format("%s\n%s\n%lld", entry->arm, entry->wave ? entry->wave : "",
                          (long long)entry->order);
    uint32_t number = sd_intern(slots, key);
    free(key);
    return number;
}

static int join_parts(struct loading *loading, struct sd_error *err)
{
    struct sd_names names = {0};
    SD_VEC(sd_parts) slots = {0};
    SD_EACH (load, &loading->unread) {
        if (!(*load)->part)
            continue;
        uint32_t slot = number_slot(&names, (*load)->entry);
        while (slots.len <= slot)
            sd_append(&slots);
        sd_push(&slots.at[slot], (*load)->part);
    }
    int rc = 0;
    SD_EACH (parts, &slots) {
        rc = rc < 0 ? rc : sd_join_parts(parts, err);
        sd_vec_free(parts);
    }
    SD_EACH (load, &loading->unread) {
        if ((*load)->part && !(*load)->part->path) {
            drop_part(*load);
            (*load)->dropped = true;
        }
    }
    sd_vec_free(&slots);
    sd_names_free(&names);
    return rc;
}

static int summarize_joined(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    const struct loading *loading = context;
    if (loading->unread.at[index]->part)
        summarize(loading->unread.at[index], &loading->criteria->scoring);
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
        if (!load->failure && load->entry->path && !take_from_cache(load, loading->criteria->cache))
            sd_push(&loading->unread, load);
    }
    if (loading->unread.len == 0)
        return 0;
    if (sd_parallel(loading->unread.len, read_entry, loading, err) < 0 ||
        join_parts(loading, err) < 0 ||
        sd_parallel(loading->unread.len, summarize_joined, loading, err) < 0)
        return -1;
    SD_EACH (load, &loading->unread)
        put_in_cache(*load, loading->criteria->cache);
    return 0;
}

static void hand_over(struct load *load, size_t entry, struct sd_verdict *verdict)
{
    drop_part(load);
    if (load->dropped) {
        if (load->failure)
            sd_warn(&verdict->warnings, "not-a-run", "%s is passed over: %s", load->entry->path,
                    load->failure);
        free(load->failure);
        return;
    }
    sd_push(&verdict->runs,
            (struct sd_judged_run){
                .entry = entry,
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

void sd_free_run(struct sd_judged_run *run)
{
    free(run->label);
    free(run->wave);
    free(run->node);
    free(run->failure);
    if (!run->cached)
        free_summary(run->summary);
}

int sd_load_runs(struct sd_judging *judging, struct sd_error *err)
{
    struct loading loading = {.criteria = judging->criteria};
    SD_EACH (entry, &judging->experiment->entries)
        sd_push(&loading.loads, (struct load){.entry = entry});
    int rc = read_all(&loading, err);
    for (size_t i = 0; i < loading.loads.len; i++)
        hand_over(&loading.loads.at[i], i, judging->verdict);
    sd_vec_free(&loading.loads);
    sd_vec_free(&loading.unread);
    return rc;
}
