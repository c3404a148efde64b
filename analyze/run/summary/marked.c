#include "analyze/run/summary/marked.h"

#include "analyze/run/summary/coverage.h"

struct marked {
    int64_t restarts, step, ns;
};

struct marked_steps {
    struct sd_names keys;
    SD_VEC(struct marked) list;
};

/* Returns a step's time, or SD_UNKNOWN. It may keep `state`, which begins as SD_UNKNOWN. */
typedef int64_t step_timer(const struct sd_step_walk *walk, int64_t *state);

static int by_step(const void *left, const void *right)
{
    const struct marked *a = left, *b = right;
    return a->restarts != b->restarts ? SD_ORDER(a->restarts, b->restarts)
                                      : SD_ORDER(a->step, b->step);
}

static void add_time(struct marked_steps *steps, struct marked step)
{
    uint32_t place = sd_names_add(&steps->keys, &step, offsetof(struct marked, ns));
    if (place == steps->list.len)
        sd_push(&steps->list, step);
    steps->list.at[place].ns = SD_MAX(steps->list.at[place].ns, step.ns);
}

static void add_rank(const struct sd_run *run, const struct sd_rank *rank, step_timer *time,
                     struct marked_steps *steps)
{
    struct marked latest = {0, SD_UNKNOWN};
    for (size_t i = rank->first; i < rank->first + rank->count; i++) {
        int64_t state = SD_UNKNOWN;
        for (struct sd_step_walk walk = {&run->profiles.at[i]}; sd_next_step(&walk);) {
            if (walk.index == SD_NO_STEP || !sd_is_step(walk.step))
                continue;
            latest.restarts += walk.step->number <= latest.step;
            latest.step = walk.step->number;
            latest.ns = time(&walk, &state);
            if (latest.ns != SD_UNKNOWN)
                add_time(steps, latest);
        }
    }
}

static void fill_series(const struct sd_run *run, step_timer *time, struct sd_series *series)
{
    *series = (struct sd_series){
        .metric = sd_strdup("step_time"), .unit = "s", .direction = SD_LOWER_IS_BETTER};
    struct marked_steps steps = {0};
    SD_EACH (rank, &run->ranks)
        add_rank(run, rank, time, &steps);
    sd_sort(&steps.list, by_step);
    SD_EACH (step, &steps.list)
        sd_series_add(series, (struct sd_point){step->step, (double)step->ns / 1e9});
    sd_vec_free(&steps.list);
    sd_names_free(&steps.keys);
}

/* An inferred step lasts from the start of its work to that of the next, if both were traced. */
static int64_t time_until_next_start(const struct sd_step_walk *walk)
{
    struct sd_step_walk next = *walk;
    if (!walk->has_work || walk->step->incomplete || !sd_next_step(&next) || !next.has_work ||
        !sd_is_step(next.step) || next.totals->first_start <= walk->totals->first_start)
        return SD_UNKNOWN;
    return next.totals->first_start - walk->totals->first_start;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a step_timer */
static int64_t duration_of_mark(const struct sd_step_walk *walk, int64_t *state)
{
    (void)state;
    return walk->profile->steps->are_inferred ? time_until_next_start(walk)
                                              : walk->step->duration_ns;
}

void sd_series_of_marks(const struct sd_run *run, struct sd_series *series)
{
    fill_series(run, duration_of_mark, series);
}

/* A step has such a time only if it and the step just before it were both traced whole. */
static int64_t time_since_previous_end(const struct sd_step_walk *walk, int64_t *previous_end)
{
    const struct sd_step *step = walk->step;
    int64_t before = step->number > step[-1].number && step->number - 1 == step[-1].number
                         ? *previous_end
                         : SD_UNKNOWN;
    *previous_end = walk->has_work && !step->incomplete ? walk->totals->last_end : SD_UNKNOWN;
    return before != SD_UNKNOWN && *previous_end > before ? *previous_end - before : SD_UNKNOWN;
}

void sd_series_of_gpu_ends(const struct sd_run *run, struct sd_series *series)
{
    fill_series(run, time_since_previous_end, series);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a step_timer */
static int64_t span_of_work(const struct sd_step_walk *walk, int64_t *memory)
{
    (void)memory;
    return walk->has_work ? walk->totals->last_end - walk->totals->first_start : SD_UNKNOWN;
}

void sd_series_of_gpu_spans(const struct sd_run *run, struct sd_series *series)
{
    fill_series(run, span_of_work, series);
}
