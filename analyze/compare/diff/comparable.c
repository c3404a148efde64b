#include "analyze/compare/diff/comparable.h"

#include <inttypes.h>
#include <strings.h>

#include "formats/wire/encoder.h"
#include "formats/wire/kept_settings.h"

static const char *without_maker(const char *name)
{
    return strncasecmp(name, "NVIDIA ", strlen("NVIDIA ")) == 0 ? name + strlen("NVIDIA ") : name;
}

bool sd_facts_differ(const char *a, const char *b)
{
    return a && b && strcasecmp(without_maker(a), without_maker(b)) != 0;
}

static bool was_traced(const struct sd_summary *run)
{
    const char *profiler = sd_fact(&run->facts, SD_FACT_PROFILER);
    return run->has_trace || sd_same(profiler, SD_PROFILER_OURS) ||
           sd_same(profiler, SD_PROFILER_NO_MEMSETS);
}

/* Two recordings from a machine without a GPU still have step times to compare. */
static bool lacks_work(const struct sd_summary *run, const struct sd_summary *other)
{
    return !run->gpu.ranks &&
           (other->gpu.ranks ? was_traced(run) : run->has_trace && !run->steps.count);
}

static char *obstacle_between(const struct sd_summary *base, const struct sd_summary *new)
{
    const char *gpus[] = {sd_fact(&base->facts, SD_FACT_GPU), sd_fact(&new->facts, SD_FACT_GPU)};
    const char *worlds[] = {sd_fact(&base->facts, SD_FACT_WORLD_SIZE),
                            sd_fact(&new->facts, SD_FACT_WORLD_SIZE)};
    if (lacks_work(base, new) || lacks_work(new, base))
        return sd_format("%s holds no GPU work", lacks_work(new, base) ? new->path : base->path);
    const char *tests[] = {sd_fact(&base->facts, SD_FACT_BENCHMARK),
                           sd_fact(&new->facts, SD_FACT_BENCHMARK)};
    if (sd_facts_differ(tests[0], tests[1]))
        return sd_format("the benchmarks differ (%s and %s)", tests[0], tests[1]);
    if (sd_facts_differ(gpus[0], gpus[1]))
        return sd_format("the GPU models differ (%s and %s)", gpus[0], gpus[1]);
    if (sd_facts_differ(worlds[0], worlds[1]))
        return sd_format("the world sizes differ (%s and %s)", worlds[0], worlds[1]);
    if (base->gpu.ranks && new->gpu.ranks && base->gpu.ranks != new->gpu.ranks)
        return sd_format("the numbers of ranks differ (%" PRId64 " and %" PRId64 ")",
                         base->gpu.ranks, new->gpu.ranks);
    return NULL;
}

typedef SD_VEC(const struct sd_summary *) summaries;

/* Whether two runs agree in everything that obstacle_between() checks. */
static bool are_alike(const struct sd_summary *a, const struct sd_summary *b)
{
    static const char *const facts[] = {SD_FACT_GPU, SD_FACT_WORLD_SIZE, SD_FACT_BENCHMARK,
                                        SD_FACT_PROFILER};
    for (size_t i = 0; i < SD_COUNT(facts); i++)
        if (!sd_same(sd_fact(&a->facts, facts[i]), sd_fact(&b->facts, facts[i])))
            return false;
    return a->gpu.ranks == b->gpu.ranks && a->has_trace == b->has_trace &&
           !a->steps.count == !b->steps.count;
}

static summaries one_of_each_kind(struct sd_side side)
{
    summaries kinds = {0};
    for (size_t i = 0; i < side.count; i++)
        if (!kinds.len || !are_alike(*sd_last(&kinds), side.runs[i]))
            sd_push(&kinds, side.runs[i]);
    return kinds;
}

static char *find_obstacle(struct sd_side base, struct sd_side new)
{
    summaries before = one_of_each_kind(base), after = one_of_each_kind(new);
    char *obstacle = NULL;
    for (size_t i = 0; i < before.len && !obstacle; i++)
        for (size_t j = 0; j < after.len && !obstacle; j++)
            obstacle = obstacle_between(before.at[i], after.at[j]);
    sd_vec_free(&before);
    sd_vec_free(&after);
    return obstacle;
}

/* If a side recorded no settings at all, they are unknown rather than unset. */
static bool tells_settings(struct sd_side side)
{
    SD_EACH (fact, &side.runs[0]->facts)
        if (sd_fact_is_setting(fact))
            return true;
    return sd_side_fact(side, SD_FACT_ALL_SETTINGS);
}

/* A value that varies within one side, such as a port or a path, is not part of the change. */
static bool varies(struct sd_side side, const char *name)
{
    const char *first = sd_side_fact(side, name);
    for (size_t i = 0; i < side.count; i++) {
        const char *value = sd_fact(&side.runs[i]->facts, name);
        if (value && !sd_same(value, first))
            return true;
    }
    return false;
}

static void compare_fact(struct sd_side base, struct sd_side new, const char *name,
                         bool absent_is_unset, struct sd_comparability *result)
{
    const char *before = sd_side_fact(base, name), *after = sd_side_fact(new, name);
    if (sd_same(before, after) || (!(before && after) && !absent_is_unset) || varies(base, name))
        return;
    sd_push(&result->differences,
            (struct sd_difference){sd_strdup(name), sd_strdup(before), sd_strdup(after)});
}

static void compare_settings(struct sd_side base, struct sd_side new,
                             struct sd_comparability *result)
{
    sd_strings names = {0};
    const struct sd_summary *firsts[] = {base.runs[0], new.runs[0]};
    for (size_t i = 0; i < SD_COUNT(firsts); i++)
        SD_EACH (fact, &firsts[i]->facts)
            if (sd_fact_is_setting(fact))
                sd_push(&names, sd_strdup(fact->name));
    sd_strings_sort(&names);
    bool absent_is_unset = tells_settings(base) && tells_settings(new);
    SD_EACH (name, &names)
        if (name == names.at || !sd_same(*name, name[-1]))
            compare_fact(base, new, *name, absent_is_unset, result);
    sd_strings_free(&names);
}

void sd_check_comparable(struct sd_side base, struct sd_side new, struct sd_comparability *result)
{
    static const char *const facts[] = {SD_FACT_GPU,     SD_FACT_WORLD_SIZE, SD_FACT_DRIVER,
                                        SD_FACT_CUDA,    SD_FACT_NCCL,       SD_FACT_PROFILER,
                                        SD_FACT_COMMAND, SD_FACT_MODEL};
    *result = (struct sd_comparability){find_obstacle(base, new)};
    for (size_t i = 0; i < SD_COUNT(facts); i++)
        compare_fact(base, new, facts[i], false, result);
    compare_settings(base, new, result);
}

void sd_difference_free(struct sd_difference *difference)
{
    free(difference->name);
    free(difference->base);
    free(difference->new);
}

void sd_comparability_free(struct sd_comparability *comparability)
{
    free(comparability->obstacle);
    SD_EACH (difference, &comparability->differences)
        sd_difference_free(difference);
    sd_vec_free(&comparability->differences);
}

/*
 * A job script may add to a value, and NCCL may print it in another form. So a setting counts as
 * lost only where the job saw no value at all, or just what it sees without the change.
 */
static bool run_lost(const struct sd_summary *run, const struct sd_fact *setting, const char *usual)
{
    const char *seen = sd_fact(&run->seen, setting->name);
    if (!seen)
        return sd_fact(&run->seen, SD_FACT_ALL_SETTINGS);
    return sd_same(seen, usual) && strcasecmp(seen, setting->value) != 0;
}

/* A recording holds only some variables, and cuts long values. */
static bool would_be_recorded(const struct sd_fact *setting)
{
    char *entry = sd_format("%s=%s", setting->name, setting->value);
    bool is_kept = sd_setting_is_kept(entry) && strlen(entry) < SD_LONGEST_STRING &&
                   !strstr(setting->value, "libstepdiff-collect.so");
    free(entry);
    return is_kept;
}

char *sd_find_lost_setting(struct sd_side base, struct sd_side new)
{
    SD_EACH (setting, &new.runs[0]->launched) {
        const char *usual = NULL;
        bool is_lost = sd_fact_is_setting(setting) && would_be_recorded(setting);
        for (size_t i = 0; is_lost && i < base.count; i++) {
            const struct sd_summary *run = base.runs[i];
            usual = usual ? usual : sd_fact(&run->seen, setting->name);
            is_lost = run->launched.len > 0 &&
                      !sd_same(sd_fact(&run->launched, setting->name), setting->value);
        }
        for (size_t i = 0; is_lost && i < new.count; i++)
            is_lost = sd_same(sd_fact(&new.runs[i]->launched, setting->name), setting->value) &&
                      run_lost(new.runs[i], setting, usual);
        if (!is_lost)
            continue;
        const char *seen = sd_fact(&new.runs[0]->seen, setting->name);
        return sd_format("it was launched with %s=%s, but the job saw %s; a script, wrapper or "
                         "container %s the variable",
                         setting->name, setting->value, seen ? seen : "no value",
                         seen ? "sets" : "drops");
    }
    return NULL;
}
