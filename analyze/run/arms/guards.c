/* Measures what guards watch: the work in a step or a request, and whatever the user names. */
#include <math.h>

#include "analyze/run/arms/arms.h"
#include "formats/io/text/number.h"

static const double LENGTH_LIMIT_PCT = 5;
/* A load that is limited by time overruns a little, to finish its last requests. */
static const double DURATION_LIMIT_PCT = 5;

enum {
    NAMES_LISTED = 40
};

int sd_parse_guard(const char *text, struct sd_slice *metric, struct sd_guard *guard,
                   struct sd_error *err)
{
    const char *equals = strrchr(text, '=');
    *metric = sd_slice_trim(sd_slice_between(text, equals ? equals : text));
    if (!equals || metric->len == 0)
        return sd_fail(err, "'%s' is not METRIC=LIMIT, as in loss=0.5%% or peak_hbm=2GiB", text);
    struct sd_slice unit = sd_slice_trim(sd_slice_of(equals + 1));
    struct sd_number limit = {0};
    bool is_number = sd_take_local_number(&unit, SD_DECIMAL_UNKNOWN, &limit) == SD_A_NUMBER;
    unit = sd_slice_trim(unit);
    double bytes = sd_bytes_in(unit);
    if (!is_number || limit.value < 0 || !(bytes > 0 || sd_slice_is(unit, "%")))
        return sd_fail(err, "'%s' is not a limit such as 0.5%% or 2GiB", equals + 1);
    *guard = (struct sd_guard){SD_GUARD_LIMIT, limit.value * fmax(bytes, 1), bytes > 0};
    return 0;
}

static void add_value(struct sd_measurements *all, struct sd_metric like,
                      const struct sd_measured_run *run, struct sd_number number)
{
    like.use = SD_USE_GUARD;
    sd_add_measurement(sd_add_metric(all, like),
                       (struct sd_measurement){run->arm, (size_t)(run - all->runs.at), number.value,
                                               .rounding = number.resolution});
}

bool sd_is_per_step(const struct sd_metric *score)
{
    return sd_same(score->unit, "s") || sd_same(score->unit, "steps/s") ||
           sd_meaning_of(sd_slice_of(score->name)).role == SD_VALUE_TIME;
}

static const char *fair_metric_of(const struct sd_step_stats *steps)
{
    const char *fair = NULL;
    SD_EACH (series, &steps->series) {
        if (series->role != SD_VALUE_RATE || !*series->unit || sd_same(series->unit, "steps/s"))
            continue;
        if (sd_starts_with(series->unit, "tokens") || sd_starts_with(series->unit, "samples"))
            return series->name;
        fair = fair ? fair : series->name;
    }
    return fair;
}

static void add_work(struct sd_measurements *all, const struct sd_measured_run *run,
                     struct sd_metric like, double amount)
{
    like.unit = "";
    like.better = SD_HIGHER_IS_BETTER;
    like.guard.rule = SD_GUARD_WORK;
    add_value(all, like, run, (struct sd_number){amount});
}

static void measure_batches(struct sd_measurements *all)
{
    bool all_count_tokens = true;
    SD_EACH (run, &all->runs)
        all_count_tokens &= run->failure || sd_figures_of(run)->batch_tokens > 0;
    SD_EACH (number, &all->usable) {
        const struct sd_measured_run *run = &all->runs.at[*number];
        const struct sd_step_stats *steps = sd_figures_of(run);
        bool by_tokens = all_count_tokens || !(steps->batch_size > 0);
        double batch = by_tokens ? steps->batch_tokens : steps->batch_size;
        struct sd_guard guard = {.limit = SD_BATCH_LIMIT_PCT, .fair_metric = fair_metric_of(steps)};
        if (batch > 0)
            add_work(all, run,
                     (struct sd_metric){by_tokens ? "batch_tokens" : "batch_size", .guard = guard},
                     batch);
    }
}

static void measure_updates(struct sd_measurements *all)
{
    bool any_skipped = false;
    SD_EACH (run, &all->runs)
        any_skipped |= !run->failure && sd_figures_of(run)->skipped_steps > 0;
    SD_EACH (number, &all->usable) {
        const struct sd_measured_run *run = &all->runs.at[*number];
        const struct sd_step_stats *steps = sd_figures_of(run);
        if (!any_skipped || steps->count == 0)
            continue;
        /* A line may stand for several steps, and counts the skipped ones among them all. */
        double stride = ((double)steps->last - (double)steps->first) / (double)(steps->count - 1);
        double spanned = (double)steps->count * fmax(stride, 1);
        add_work(all, run,
                 (struct sd_metric){"updates_per_step", .guard.limit = SD_SKIPPED_LIMIT_PCT},
                 fmax(0, 1 - (double)steps->skipped_steps / spanned));
    }
}

/* A load's length in seconds, if its file would also tell of failed requests; otherwise NAN. */
static double checked_duration(const struct sd_log *log, const char *cell)
{
    /* AIPerf counts errors only where there are some. */
    const struct sd_cell *duration = sd_log_field(log, cell, "mean_benchmark_duration_ms");
    if (!duration && (sd_log_field(log, cell, "failed") || sd_log_field(log, cell, SD_FIELD_SENT)))
        duration = sd_log_field(log, cell, "duration");
    return duration ? duration->value : NAN;
}

/*
 * A load that lasts as long as the control's and loses nothing was limited by time. Fewer requests
 * are then a lower throughput, which is tested, and not less work.
 */
static bool is_limited_by_time(const struct sd_measurements *all, const struct sd_measured_run *run,
                               const char *cell)
{
    const struct sd_log *log = &run->summary->log;
    const struct sd_log *control = &all->runs.at[all->usable.at[0]].summary->log;
    if (run->arm == SD_CONTROL_ARM ||
        !(fabs(checked_duration(log, cell) / checked_duration(control, cell) - 1) <=
          DURATION_LIMIT_PCT / 100))
        return false;
    SD_EACH (result, &log->cells)
        if (result->tested && result->direction == SD_HIGHER_IS_BETTER &&
            sd_same(result->cell, cell))
            return true;
    return false;
}

static void measure_requests(struct sd_measurements *all, const struct sd_measured_run *run)
{
    SD_EACH (field, &run->summary->log.fields) {
        bool is_length =
            sd_same(field->metric, SD_FIELD_PROMPT) || sd_same(field->metric, SD_FIELD_ANSWER);
        bool is_amount = sd_same(field->metric, SD_FIELD_COMPLETED) &&
                         !is_limited_by_time(all, run, field->cell);
        if ((is_length || is_amount) && !field->defect)
            add_work(all, run,
                     (struct sd_metric){field->metric, field->cell,
                                        .guard.limit = is_length ? LENGTH_LIMIT_PCT : 0},
                     field->value);
    }
}

static void measure_work(struct sd_measurements *all)
{
    if (all->metrics.len > 0 && !all->metrics.at->cell && sd_is_per_step(all->metrics.at))
        measure_batches(all);
    measure_updates(all);
    SD_EACH (run, &all->usable)
        if (all->runs.at[*run].summary)
            measure_requests(all, &all->runs.at[*run]);
}

static void measure_named_cells(struct sd_measurements *all, const struct sd_measured_run *run,
                                const struct sd_cell *cells, size_t count, struct sd_metric like)
{
    for (size_t i = 0; i < count; i++) {
        like.cell = cells[i].cell;
        like.unit = cells[i].unit;
        like.better = cells[i].direction;
        if (sd_same_name(sd_slice_of(like.name), cells[i].metric))
            add_value(all, like, run, (struct sd_number){cells[i].value, cells[i].resolution});
    }
}

static void measure_named(struct sd_measurements *all, const struct sd_measured_run *run,
                          struct sd_metric like)
{
    const struct sd_series_score *series = sd_series_score_named(sd_figures_of(run), like.name);
    if (sd_same_name(sd_slice_of(like.name), "peak_hbm") && run->peak_bytes != SD_UNKNOWN) {
        like.unit = "B";
        like.better = SD_LOWER_IS_BETTER;
        add_value(all, like, run, (struct sd_number){(double)run->peak_bytes});
    } else if (series) {
        like.unit = series->unit;
        like.better = series->direction;
        add_value(
            all, like, run,
            (struct sd_number){series->not_finite ? NAN : series->median, series->resolution});
    } else if (run->summary) {
        const struct sd_log *log = &run->summary->log;
        measure_named_cells(all, run, log->cells.at, log->cells.len, like);
        measure_named_cells(all, run, log->fields.at, log->fields.len, like);
    }
}

static int refuse_name(const struct sd_measurements *all, const char *name, struct sd_error *err)
{
    const struct sd_measured_run *control = &all->runs.at[all->arms.at->usable.at[0]];
    struct sd_names names = {0};
    if (control->peak_bytes != SD_UNKNOWN)
        sd_intern(&names, "peak_hbm");
    SD_EACH (series, &sd_figures_of(control)->series)
        sd_intern(&names, series->name);
    if (control->summary) {
        SD_EACH (cell, &control->summary->log.cells)
            sd_intern(&names, cell->metric);
        SD_EACH (field, &control->summary->log.fields)
            sd_intern(&names, field->metric);
    }
    struct sd_text list = {0};
    for (uint32_t i = 0; i < SD_MIN(sd_names_count(&names), NAMES_LISTED); i++)
        sd_text_printf(&list, "%s%s", i ? ", " : "; it has ", sd_name(&names, i));
    sd_error_set(err, "--guard: the control has no metric named '%s'%s", name,
                 list.at ? list.at : "");
    free(list.at);
    sd_names_free(&names);
    return -1;
}

/* A guard that can check nothing would pass every arm. */
static int check_guard(const struct sd_measurements *all, const char *name, size_t first_metric,
                       struct sd_error *err)
{
    bool control_has_it = false;
    for (size_t i = first_metric; i < all->metrics.len; i++) {
        const struct sd_metric *metric = &all->metrics.at[i];
        if (metric->guard.is_absolute && !sd_same(metric->unit, "B"))
            return sd_fail(err,
                           "--guard: '%s' is not an amount of memory, so give its limit in percent",
                           name);
        control_has_it |= sd_measurements_of(metric, SD_CONTROL_ARM).len > 0;
    }
    return control_has_it ? 0 : refuse_name(all, name, err);
}

static bool names_loss(const struct sd_measurements *all, struct sd_slice name)
{
    const char *logged = sd_figures_of(&all->runs.at[all->arms.at->usable.at[0]])->loss.name;
    return sd_same_name(name, "loss") || (logged && sd_same_name(name, logged));
}

/* Whether a later --guard names the same metric, and so replaces this one. */
static bool is_replaced(const struct sd_measurements *all, const sd_strings *asked, size_t index,
                        const char *name)
{
    struct sd_slice later;
    struct sd_guard unused;
    struct sd_error ignored;
    bool is_loss = names_loss(all, sd_slice_of(name));
    while (++index < asked->len)
        if (sd_parse_guard(asked->at[index], &later, &unused, &ignored) == 0 &&
            (is_loss ? names_loss(all, later) : sd_same_name(later, name)))
            return true;
    return false;
}

static int measure_asked(struct sd_measurements *all, const char *name, struct sd_guard guard,
                         struct sd_error *err)
{
    size_t first_metric = all->metrics.len;
    bool is_loss = names_loss(all, sd_slice_of(name));
    if (is_loss)
        sd_measure_loss(all, &guard);
    else
        SD_EACH (run, &all->usable)
            measure_named(all, &all->runs.at[*run], (struct sd_metric){name, .guard = guard});
    return check_guard(all, name, first_metric, err);
}

int sd_measure_guards(const sd_strings *asked, struct sd_measurements *all, struct sd_error *err)
{
    bool guards_loss = false;
    measure_work(all);
    for (size_t i = 0; i < asked->len; i++) {
        struct sd_slice typed;
        struct sd_guard guard;
        if (sd_parse_guard(asked->at[i], &typed, &guard, err) < 0)
            return -1;
        guards_loss |= names_loss(all, typed);
        char *name = sd_slice_dup(typed);
        int rc = is_replaced(all, asked, i, name) ? 0 : measure_asked(all, name, guard, err);
        free(name);
        if (rc < 0)
            return -1;
    }
    if (!guards_loss)
        sd_measure_loss(all, NULL);
    return 0;
}
