#include "formats/store/score_table.h"

#include <math.h>
#include <strings.h>

#include "formats/base/files.h"
#include "formats/store/table_cells.h"

struct other_column {
    int number;
    struct sd_meaning meaning;
};

struct reading {
    struct sd_table table;
    struct sd_experiment *experiment;
    char *directory;
    int arm, label, wave, order, node, path, peak; /* columns, or -1 */
    struct sd_score_column score;
    struct sd_labels arms, waves;
    bool orders_from_zero, keeps_all, is_history;
    SD_VEC(struct other_column) others; /* the least preferred first */
};

static bool is_arm_column(struct sd_slice name)
{
    return sd_same_name(name, "arm");
}

static bool is_history_column(struct sd_slice name)
{
    /* A score with its unit, such as "18.1 s", would otherwise pass for the name of a time. */
    enum sd_value_role role =
        sd_is_digit(sd_peek(name)) ? SD_VALUE_OTHER : sd_meaning_of(name).role;
    return is_arm_column(name) || sd_same_name(name, "label") || sd_same_name(name, "path") ||
           sd_same_name(name, "score") || role == SD_VALUE_TIME || role == SD_VALUE_RATE;
}

/* A table's author chose its columns, so any peak of bytes is the memory to show. */
static double bytes_in_peak(const char *column)
{
    double known = sd_scale_in_name(column, SD_VALUE_MEMORY);
    return known > 0 || strncasecmp(column, "peak", 4) != 0 ? known
                                                            : sd_bytes_in(sd_last_word_of(column));
}

/* A history needs no more than one column of scores, which may have any name. */
static int find_plain_scores(const struct reading *reading)
{
    const struct sd_table *table = &reading->table;
    return table->names.len == 1U + (reading->label >= 0) ? reading->label == 0
                                                          : sd_table_column(table, "score");
}

static int find_scores(struct reading *reading, const char *metric, struct sd_error *err)
{
    int fallback = reading->is_history ? find_plain_scores(reading) : -1;
    if (sd_find_score_column(&reading->table, metric, fallback, &reading->score, err) < 0)
        return -1;
    if (reading->score.number < 0)
        return sd_fail_listing_columns(&reading->table,
                                       "it has no column 'path' and no duration ending in _s, _ms "
                                       "or _us, so name the scores with --metric",
                                       err);
    const char *name = reading->table.names.at[reading->score.number];
    struct sd_experiment *experiment = reading->experiment;
    experiment->metric = sd_strdup(name);
    experiment->unit = reading->score.seconds > 0 ? "s" : "";
    experiment->direction = sd_meaning_of(sd_slice_of(name)).direction;
    return 0;
}

static int by_preference(const void *left, const void *right)
{
    const struct other_column *a = left, *b = right;
    int order = SD_ORDER(a->meaning.preference, b->meaning.preference);
    return order ? order : SD_ORDER(b->number, a->number);
}

static void find_other_columns(struct reading *reading)
{
    for (int i = 0; reading->path < 0 && i < (int)reading->table.names.len; i++) {
        struct sd_meaning meaning = sd_meaning_of(sd_slice_of(reading->table.names.at[i]));
        bool is_guarded = meaning.role == SD_VALUE_LOSS || meaning.role == SD_VALUE_BATCH;
        if (reading->keeps_all || (i != reading->score.number && (is_guarded || meaning.shown_as)))
            sd_push(&reading->others, (struct other_column){i, meaning});
    }
    sd_sort(&reading->others, by_preference);
}

static int find_columns(struct reading *reading, const char *metric, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    reading->arm = sd_table_column(table, "arm");
    reading->label = reading->is_history ? sd_table_column(table, "label") : -1;
    reading->wave = sd_table_column(table, "wave");
    reading->order = sd_table_column(table, "order");
    reading->node = sd_table_column(table, "node");
    reading->path = sd_table_column(table, "path");
    reading->score.number = reading->peak = -1;
    for (size_t i = table->names.len; i-- > 0;)
        if (bytes_in_peak(table->names.at[i]) > 0)
            reading->peak = (int)i;
    if (metric && sd_table_column(table, metric) >= 0)
        reading->path = -1;
    if (reading->path < 0 && find_scores(reading, metric, err) < 0)
        return -1;
    find_other_columns(reading);
    const int used[] = {reading->arm, reading->wave, reading->order, reading->path,
                        reading->score.number};
    for (size_t i = 0; i < SD_COUNT(used); i++)
        if (sd_refuse_twin_columns(table, used[i], err) < 0)
            return -1;
    return 0;
}

static struct sd_slice cell_at(const struct reading *reading, int column)
{
    return column >= 0 ? reading->table.cells.at[column] : sd_slice_of("");
}

static int read_score(struct reading *reading, struct sd_entry *entry, struct sd_error *err)
{
    struct sd_number score;
    if (sd_read_score(&reading->table, &reading->score, "write 'failed' for a run without a score",
                      &score, err) < 0)
        return -1;
    entry->score = score.value;
    entry->resolution = score.resolution;
    return 0;
}

static int read_path(const struct reading *reading, struct sd_entry *entry, struct sd_error *err)
{
    char *path = sd_slice_dup(cell_at(reading, reading->path));
    bool empty = !*path, as_it_is = *path == '/' || sd_same(reading->directory, ".");
    entry->path = as_it_is ? sd_strdup(path) : sd_path_join(reading->directory, path);
    entry->origin = SD_PATH_ORIGIN_NAMED;
    free(path);
    return empty ? sd_refuse_cell(&reading->table, reading->path, "is not a path", err) : 0;
}

static int read_order(struct reading *reading, struct sd_entry *entry, struct sd_error *err)
{
    entry->order = -1;
    if (cell_at(reading, reading->order).len == 0)
        return 0;
    struct sd_number number;
    int found = sd_table_number(&reading->table, (size_t)reading->order, &number, NULL, err);
    if (found < 0)
        return -1;
    if (!found || number.value < 0 || number.value > 1e15 || number.value != floor(number.value))
        return sd_refuse_cell(&reading->table, reading->order, "is not a position such as 1 or 2",
                              err);
    entry->order = (int64_t)number.value;
    reading->orders_from_zero |= entry->order == 0;
    return 0;
}

static int read_peak(const struct reading *reading, struct sd_entry *entry, struct sd_error *err)
{
    if (reading->peak < 0)
        return 0;
    struct sd_number number;
    struct sd_slice unit = {"", 0};
    int found = sd_table_number(&reading->table, (size_t)reading->peak, &number, &unit, err);
    if (found <= 0)
        return found;
    double scale =
        unit.len ? sd_bytes_in(unit) : bytes_in_peak(reading->table.names.at[reading->peak]);
    if (scale == 0 || number.value < 0 || number.value * scale > 1e18)
        return sd_refuse_cell(&reading->table, reading->peak, "is not an amount of memory", err);
    entry->peak_bytes = llround(number.value * scale);
    return 0;
}

/* A cell that is not a plain number is passed over, and a guard then says that it lacks it. */
static void read_other(const struct reading *reading, const struct other_column *column,
                       struct sd_entry *entry)
{
    const struct sd_meaning *meaning = &column->meaning;
    struct sd_slice cell = cell_at(reading, column->number);
    struct sd_number number;
    struct sd_error ignored;
    bool is_finite = !sd_take_not_finite(&cell, &number) || cell.len > 0;
    if (is_finite &&
        sd_table_number(&reading->table, (size_t)column->number, &number, NULL, &ignored) <= 0)
        return;
    if (!entry->columns)
        entry->columns = sd_alloc(1, sizeof *entry->columns);
    struct sd_step_stats *figures = entry->columns;
    const char *name = reading->table.names.at[column->number];
    double value = is_finite ? number.value * meaning->scale : NAN;
    sd_push(&figures->series,
            (struct sd_series_score){sd_strdup(name), meaning->unit, meaning->role,
                                     meaning->direction, value, value, 0, !is_finite});
    if (meaning->role == SD_VALUE_BATCH)
        *(sd_same(meaning->unit, "tokens") ? &figures->batch_tokens : &figures->batch_size) = value;
    if (meaning->role != SD_VALUE_LOSS)
        return;
    free(figures->loss.name);
    figures->loss.name = sd_strdup(name);
    figures->loss.not_finite = !is_finite;
    figures->loss.points.len = 0;
    sd_push(&figures->loss.points, (struct sd_point){0, value});
}

/* Spreadsheets often end in such a row. */
static bool sums_up_others(struct sd_slice label)
{
    static const char *const words[] = {"total", "sum", "mean", "average", "median"};
    for (size_t i = 0; i < SD_COUNT(words); i++)
        if (sd_same_name(label, words[i]))
            return true;
    return false;
}

static int read_row(struct reading *reading, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    if (sd_check_row_width(table, err) < 0)
        return -1;
    if (reading->is_history && sums_up_others(cell_at(reading, SD_MAX(reading->label, 0)))) {
        sd_warn(&reading->experiment->warnings, SD_WARN_NOT_A_RUN,
                "line %lld is ignored, since it is a total of other rows", (long long)table->line);
        return 0;
    }
    if (reading->arm >= 0 && cell_at(reading, reading->arm).len == 0)
        return sd_fail(err, "line %lld: the row names no arm", (long long)table->line);
    if (reading->experiment->entries.len == SD_RUN_LIMIT)
        return sd_fail(err, "it has more than %d runs", SD_RUN_LIMIT);
    struct sd_entry *entry = sd_experiment_add(
        reading->experiment, sd_label(&reading->arms, cell_at(reading, reading->arm)));
    if (cell_at(reading, reading->label).len > 0)
        entry->label = sd_slice_dup(cell_at(reading, reading->label));
    if (cell_at(reading, reading->wave).len > 0)
        entry->wave = sd_strdup(sd_label(&reading->waves, cell_at(reading, reading->wave)));
    if (cell_at(reading, reading->node).len > 0)
        entry->node = sd_slice_dup(cell_at(reading, reading->node));
    if (read_order(reading, entry, err) < 0 || read_peak(reading, entry, err) < 0)
        return -1;
    struct sd_slice result =
        cell_at(reading, reading->path >= 0 ? reading->path : reading->score.number);
    if (sd_same_name(result, "failed")) {
        entry->failure = sd_strdup("its row has no score");
        return 0;
    }
    SD_EACH (column, &reading->others)
        read_other(reading, column, entry);
    return reading->path >= 0 ? read_path(reading, entry, err) : read_score(reading, entry, err);
}

static void settle_entries(const struct reading *reading)
{
    /* Spreadsheets drop trailing zeros, so the longest score shows how all were rounded. */
    double resolution = INFINITY;
    SD_EACH (entry, &reading->experiment->entries)
        if (entry->score > 0)
            resolution = fmin(resolution, entry->resolution);
    SD_EACH (entry, &reading->experiment->entries) {
        entry->resolution = entry->score > 0 ? resolution : 0;
        entry->order = entry->order < 0 ? 0 : entry->order + reading->orders_from_zero;
    }
}

static int open_table(struct reading *reading, struct sd_input *input, struct sd_error *err)
{
    struct sd_table_layout layout;
    if (sd_input_head(input).len == 0)
        return sd_fail(err, "the file is empty");
    if (reading->is_history) {
        if (!sd_table_find_column(sd_input_head(input), &layout) &&
            !sd_table_find(sd_input_head(input), is_history_column, &layout))
            return sd_fail(err,
                           "it is not a table of runs; the first line should name the columns, "
                           "as in label,median_s");
    } else if (!sd_table_find(sd_input_head(input), is_arm_column, &layout) || !layout.has_key) {
        return sd_fail(err, "it is not a table with a column 'arm'; to judge runs, name them with "
                            "--arm NAME RUN...");
    }
    return sd_table_open_as(&reading->table, input, &layout, err);
}

static int read_rows(struct reading *reading, struct sd_input *input, const char *metric,
                     struct sd_error *err)
{
    if (open_table(reading, input, err) < 0)
        return -1;
    if (sd_table_column(&reading->table, "step") >= 0 &&
        sd_table_column(&reading->table, "round") >= 0 && !reading->is_history)
        return sd_fail(err, "its rows are the steps of one run, which cannot be judged as separate "
                            "runs; give --in-run");
    if (find_columns(reading, metric, err) < 0)
        return -1;
    if (reading->is_history && reading->arm < 0 && reading->label < 0 &&
        sd_table_column(&reading->table, "step") >= 0)
        return sd_fail(err, "its rows are the steps of one run; give a directory of such runs, or "
                            "a table with a row for each run");
    int rc;
    while ((rc = sd_table_next(&reading->table, err)) > 0)
        if (read_row(reading, err) < 0)
            return -1;
    if (rc == 0 && sd_input_is_cut(input))
        return sd_fail(err, "the file is cut short");
    if (rc == 0 && reading->experiment->entries.len == 0)
        return sd_fail(err, "the table has no rows");
    settle_entries(reading);
    return rc;
}

static int read_file(struct reading reading, const char *path, const char *metric,
                     struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return sd_fail_within(err, "%s", path);
    reading.directory = sd_path_parent(path);
    int rc = read_rows(&reading, input, metric, err);
    sd_table_close(&reading.table);
    sd_input_close(input);
    sd_labels_free(&reading.arms);
    sd_labels_free(&reading.waves);
    sd_vec_free(&reading.others);
    free(reading.score.suffix);
    free(reading.directory);
    return rc < 0 ? sd_fail_within(err, "%s", path) : 0;
}

int sd_read_score_table(struct sd_experiment *experiment, const char *path, const char *metric,
                        bool keeps_all, struct sd_error *err)
{
    return read_file((struct reading){.experiment = experiment, .keeps_all = keeps_all}, path,
                     metric, err);
}

int sd_read_history_table(struct sd_experiment *experiment, const char *path, const char *metric,
                          struct sd_error *err)
{
    return read_file((struct reading){.experiment = experiment, .is_history = true}, path, metric,
                     err);
}
