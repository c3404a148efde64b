#include "formats/model/log.h"

#include <math.h>

#include "formats/base/names.h"
#include "formats/base/words.h"

const struct sd_cell *sd_log_field(const struct sd_log *log, const char *cell, const char *name)
{
    SD_EACH (field, &log->fields)
        if (sd_same(field->cell, cell) && sd_same_name(sd_slice_of(field->metric), name))
            return field;
    return NULL;
}

char *sd_log_advice(const struct sd_log *log)
{
    return sd_format("tried tables, JSON, benchmark results and the lines of each framework in "
                     "stepdiff-formats(5); if its lines hold step times, start from --pattern '%s'",
                     log->pattern_hint ? log->pattern_hint
                                       : "step ([0-9]+).* took (?<step_time>[0-9.]+)");
}

struct sd_count *sd_log_count(struct sd_log *log, const char *text)
{
    SD_EACH (count, &log->counts)
        if (sd_same(count->text, text))
            return count;
    sd_push(&log->counts, (struct sd_count){.text = sd_strdup(text), .per_hour = NAN});
    return sd_last(&log->counts);
}

void sd_log_set_hours(struct sd_log *log, double hours, bool from_steps)
{
    log->hours = hours;
    log->hours_from_steps = from_steps && hours > 0;
    SD_EACH (count, &log->counts)
        count->per_hour = hours > 0 ? (double)count->count / hours : NAN;
}

void sd_log_add_method(struct sd_logged_calls *logged, const struct sd_logged_method *method)
{
    enum {
        MOST_METHODS = 256
    };
    SD_EACH (known, &logged->methods) {
        if (known->op == method->op && sd_same(known->algorithm, method->algorithm) &&
            sd_same(known->protocol, method->protocol)) {
            known->calls += method->calls;
            sd_add(&known->bytes, method->bytes);
            return;
        }
    }
    if (logged->methods.len < MOST_METHODS)
        sd_push(&logged->methods, *method);
}

/* Files that follow each other in steps are launches of one run that resumed from a checkpoint. */
static void append_launches(struct sd_series *series, const struct sd_series *later)
{
    if (sd_series_at(later, 0).step > sd_last(&series->points)->step)
        sd_push(&series->restarts, sd_series_length(series));
    for (size_t i = 0; i < sd_series_length(later); i++)
        sd_series_add(series, sd_series_at(later, i));
    series->resolution = fmin(series->resolution, later->resolution);
}

/* One series written twice, as a text log and as a table, may differ by rounding. */
static bool agree(const struct sd_series *a, const struct sd_series *b)
{
    size_t length = SD_MIN(sd_series_length(a), sd_series_length(b));
    for (size_t i = 0; i < length; i += 1 + length / 1000) {
        struct sd_point x = sd_series_at(a, i);
        struct sd_point y = sd_series_at(b, i);
        double rounding = a->resolution == b->resolution ? 0 : a->resolution + b->resolution;
        if (x.step != y.step || fabs(x.value - y.value) > rounding + 1e-6 * fabs(x.value))
            return false;
    }
    return true;
}

/* How two files of one run relate. Their best series decides. */
struct relation {
    int best_priority;
    bool are_ranks, in_sequence;
};

static int join_series(struct sd_series *series, struct sd_series *other, struct relation *relation,
                       struct sd_error *err)
{
    bool has_both = series->points.len && other->points.len;
    int order = has_both ? SD_ORDER(sd_series_at(other, 0).step, sd_series_at(series, 0).step) : 0;
    /* Two clocks of one run, such as its log's and TensorBoard's, need not agree. */
    if (has_both && series->priority == SD_PRIORITY_DERIVED && !relation->are_ranks &&
        (series->derived_from != other->derived_from || (!order && !agree(series, other)))) {
        if (series->derived_from == other->derived_from && series->resolution == other->resolution)
            series->priority = other->priority = 0;
        has_both = false;
        order = 0;
    }
    bool in_sequence = order && !relation->are_ranks;
    if (has_both && SD_MIN(series->priority, other->priority) >= relation->best_priority) {
        relation->in_sequence = in_sequence;
        if (!order && !relation->are_ranks && !agree(series, other))
            return sd_fail(err, "two files give other values of %s for the same steps",
                           series->metric);
    }
    if (in_sequence ? order < 0 : sd_series_length(other) > sd_series_length(series)) {
        struct sd_series first = *other;
        *other = *series;
        *series = first;
    }
    if (in_sequence)
        append_launches(series, other);
    if (other->not_finite > series->not_finite) {
        series->not_finite = other->not_finite;
        series->first_not_finite = other->first_not_finite;
    }
    return 0;
}

static int merge_series(sd_series_list *list, sd_series_list *others, struct relation *relation,
                        struct sd_error *err)
{
    int rc = 0;
    struct sd_names names = {0};
    SD_EACH (series, list) {
        sd_intern(&names, series->metric);
        relation->best_priority = SD_MAX(relation->best_priority, series->priority);
    }
    for (size_t i = 0; rc == 0 && i < others->len; i++) {
        uint32_t number = sd_intern(&names, others->at[i].metric);
        if (number < list->len) {
            rc = join_series(&list->at[number], &others->at[i], relation, err);
        } else {
            sd_push(list, others->at[i]);
            others->at[i] = (struct sd_series){0};
        }
    }
    sd_names_free(&names);
    return rc;
}

uint32_t sd_number_cell(struct sd_names *keys, const struct sd_cell *cell)
{
    struct sd_text key = {0};
    sd_text_add(&key, cell->cell, strlen(cell->cell) + 1);
    sd_text_puts(&key, cell->metric);
    uint32_t number = sd_names_add(keys, key.at, key.len);
    free(key.at);
    return number;
}

static int merge_cells(sd_cell_list *cells, sd_cell_list *others, struct sd_error *err)
{
    if (!cells->len) {
        sd_cell_list none = *cells;
        *cells = *others;
        *others = none;
        return 0;
    }
    int rc = 0;
    struct sd_names keys = {0};
    SD_EACH (cell, cells)
        sd_number_cell(&keys, cell);
    SD_EACH (cell, others) {
        uint32_t number = sd_number_cell(&keys, cell);
        if (number >= cells->len) {
            sd_push(cells, *cell);
            *cell = (struct sd_cell){0};
        } else if (cell->tested && fabs(cells->at[number].value - cell->value) >
                                       fabs(cells->at[number].resolution - cell->resolution)) {
            rc = sd_fail(err, "two files give other values of %s for the cell %s", cell->metric,
                         cell->cell);
            break;
        }
    }
    sd_names_free(&keys);
    return rc;
}

void sd_cells_free(sd_cell_list *cells)
{
    SD_EACH (cell, cells) {
        free(cell->cell);
        free(cell->defect);
    }
    sd_vec_free(cells);
}

static void merge_counts(struct sd_log *log, struct sd_log *other, bool in_sequence)
{
    SD_EACH (count, &other->counts) {
        struct sd_count *sum = sd_log_count(log, count->text);
        sum->count += count->count;
        /* Ranks that log side by side tell of the same faults. */
        sum->events =
            in_sequence ? sum->events + count->events : SD_MAX(sum->events, count->events);
        sum->is_error |= count->is_error;
        sum->is_asked |= count->is_asked;
        if (!sum->example)
            sum->example = sd_strdup(count->example);
    }
}

static void merge_calls(struct sd_logged_calls *sum, const struct sd_logged_calls *part)
{
    for (int op = 0; op < SD_OPS; op++) {
        for (int path = 0; path < SD_PATHS; path++) {
            sum->calls[op][path] += part->calls[op][path];
            sd_add(&sum->bytes[op][path], part->bytes[op][path]);
        }
    }
    SD_EACH (method, &part->methods)
        sd_log_add_method(sum, method);
    sum->buffer_fallbacks += part->buffer_fallbacks;
}

int sd_log_merge(struct sd_log *log, struct sd_log *other, struct sd_error *err)
{
    struct relation relation = {1, log->writer && other->writer &&
                                       !sd_same(log->writer, other->writer)};
    if (!log->series.len) {
        free(log->writer);
        log->writer = sd_strdup(other->writer);
    }
    SD_EACH (name, &other->names)
        sd_push(&log->names, *name);
    other->names.len = 0;
    if (!log->pattern_hint)
        log->pattern_hint = sd_strdup(other->pattern_hint);
    if (log->fields.len && other->fields.len && log->is_printout != other->is_printout) {
        struct sd_log *printout = log->is_printout ? log : other;
        sd_cells_free(&printout->cells);
        sd_cells_free(&printout->fields);
    }
    if (!log->fields.len)
        log->is_printout = other->is_printout;
    if (merge_series(&log->series, &other->series, &relation, err) < 0 ||
        merge_series(&log->other_series, &other->other_series, &relation, err) < 0 ||
        merge_cells(&log->cells, &other->cells, err) < 0 ||
        merge_cells(&log->fields, &other->fields, err) < 0)
        return -1;
    bool in_sequence = relation.in_sequence;
    merge_counts(log, other, in_sequence);
    merge_calls(&log->logged_calls, &other->logged_calls);
    sd_telemetry_merge(&log->telemetry, &other->telemetry);
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        log->peak_bytes[figure] = SD_MAX(log->peak_bytes[figure], other->peak_bytes[figure]);
    log->limit_bytes = SD_MAX(log->limit_bytes, other->limit_bytes);
    log->has_nccl_lines |= other->has_nccl_lines;
    const struct sd_log *longer = other->hours > log->hours ? other : log;
    sd_log_set_hours(log, in_sequence ? log->hours + other->hours : longer->hours,
                     longer->hours_from_steps);
    return 0;
}

void sd_log_drop_series(struct sd_log *log)
{
    SD_EACH (series, &log->series)
        sd_series_free(series);
    SD_EACH (series, &log->other_series)
        sd_series_free(series);
    sd_vec_free(&log->series);
    sd_vec_free(&log->other_series);
}

void sd_log_free(struct sd_log *log)
{
    sd_vec_free(&log->telemetry.samples_at_mhz);
    sd_log_drop_series(log);
    sd_cells_free(&log->cells);
    sd_cells_free(&log->fields);
    sd_strings_free(&log->names);
    SD_EACH (count, &log->counts) {
        free(count->text);
        free(count->example);
    }
    sd_vec_free(&log->counts);
    sd_vec_free(&log->logged_calls.methods);
    free(log->writer);
    free(log->pattern_hint);
    *log = (struct sd_log){0};
}
