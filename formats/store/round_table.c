#include "formats/store/round_table.h"

#include <math.h>

#include "formats/model/experiment.h"
#include "formats/model/unknown.h"
#include "formats/store/table_cells.h"

static const double LARGEST_COUNT = 1e15;

enum {
    MOST_ROWS = 5000000,
    /* Only this many further columns are kept for guards, so that a wide table stays cheap. */
    MOST_OTHER_COLUMNS = 16,
};

struct row {
    struct sd_turn turn; /* its round is SD_UNKNOWN in the warm-up */
    uint32_t rank;
    int64_t line;
    double score;  /* NAN if the cell is empty */
    size_t others; /* where its other values begin */
};

struct reading {
    struct sd_table table;
    struct sd_switched_run *run;
    int step, round, arm, rank; /* columns; `rank` may be -1 */
    struct sd_score_column score;
    SD_VEC(int) other_columns; /* one for each of the run's other series */
    /* NAN where a cell has no value, and INFINITY where its value is not finite. */
    SD_VEC(double) other_values;
    SD_VEC(struct row) rows;
    struct sd_labels arms, ranks;
};

static bool is_key_column(struct sd_slice name)
{
    return sd_same_name(name, "arm") || sd_same_name(name, "round");
}

static struct sd_series series_for(const char *column)
{
    struct sd_meaning meaning = sd_meaning_of(sd_slice_of(column));
    return (struct sd_series){.metric = sd_strdup(column),
                              .unit = meaning.unit,
                              .direction = meaning.direction,
                              .role = meaning.role,
                              .preference = meaning.preference,
                              .shown_as = meaning.shown_as};
}

static int find_step_column(const struct sd_table *table)
{
    int found = sd_table_column(table, "step");
    for (size_t i = 0; found < 0 && i < table->names.len; i++)
        if (sd_step_key_priority(sd_slice_of(table->names.at[i])) > 0)
            found = (int)i;
    return found;
}

static bool is_design_column(const struct reading *reading, int column)
{
    return column == reading->step || column == reading->round || column == reading->arm ||
           column == reading->rank;
}

/* Returns the only column that is not part of the design, or -1. */
static int find_only_other_column(const struct reading *reading)
{
    int found = -1, count = 0;
    for (int i = 0; i < (int)reading->table.names.len; i++) {
        if (!is_design_column(reading, i)) {
            found = i;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

/* Columns whose names have a meaning come first, so that the limit never drops a loss. */
static void find_other_columns(struct reading *reading)
{
    for (int has_meaning = 1; has_meaning >= 0; has_meaning--) {
        for (int i = 0; i < (int)reading->table.names.len; i++) {
            const char *name = reading->table.names.at[i];
            if (is_design_column(reading, i) || i == reading->score.number ||
                reading->other_columns.len == MOST_OTHER_COLUMNS ||
                (sd_meaning_of(sd_slice_of(name)).role != SD_VALUE_OTHER) != has_meaning)
                continue;
            sd_push(&reading->other_columns, i);
            sd_push(&reading->run->others, series_for(name));
        }
    }
}

static int find_columns(struct reading *reading, const char *metric, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    reading->step = find_step_column(table);
    reading->round = sd_table_column(table, "round");
    reading->arm = sd_table_column(table, "arm");
    reading->rank = sd_table_column(table, "rank");
    const char *lack = reading->round < 0  ? "it has no column 'round'"
                       : reading->arm < 0  ? "it has no column 'arm'"
                       : reading->step < 0 ? "it has no column 'step'"
                                           : NULL;
    if (lack)
        return sd_fail_listing_columns(table, lack, err);
    if (sd_find_score_column(table, metric, find_only_other_column(reading), &reading->score, err) <
        0)
        return -1;
    if (reading->score.number < 0 || is_design_column(reading, reading->score.number))
        return sd_fail_listing_columns(table,
                                       metric ? "--metric must name a column of scores"
                                              : "it has no duration ending in _s, _ms or _us, so "
                                                "name the scores with --metric",
                                       err);
    const int used[] = {reading->step, reading->round, reading->arm, reading->score.number};
    for (size_t i = 0; i < SD_COUNT(used); i++)
        if (sd_refuse_twin_columns(table, used[i], err) < 0)
            return -1;
    reading->run->scored = series_for(table->names.at[reading->score.number]);
    reading->run->scored.unit = reading->score.seconds > 0 ? "s" : "";
    find_other_columns(reading);
    return 0;
}

/* R, pandas and databases each have their own word for an empty cell. */
static bool is_empty(const struct reading *reading, int column)
{
    static const char *const words[] = {"NA", "NaN", "None", "null", NULL};
    struct sd_slice cell = reading->table.cells.at[column];
    return cell.len == 0 || sd_is_one_of(cell, words);
}

static int read_count(const struct reading *reading, int column, const char *problem,
                      int64_t *count, struct sd_error *err)
{
    struct sd_number number;
    int found = sd_table_number(&reading->table, (size_t)column, &number, NULL, err);
    if (found < 0)
        return -1;
    if (!found || number.value < 0 || number.value > LARGEST_COUNT ||
        number.value != floor(number.value))
        return sd_refuse_cell(&reading->table, column, problem, err);
    *count = (int64_t)number.value;
    return 0;
}

static double read_other(const struct reading *reading, int column)
{
    struct sd_slice cell = reading->table.cells.at[column];
    struct sd_number number;
    struct sd_error ignored;
    if (sd_take_not_finite(&cell, &number) && cell.len == 0)
        return INFINITY;
    return sd_table_number(&reading->table, (size_t)column, &number, NULL, &ignored) > 0
               ? number.value
               : NAN;
}

static int read_turn(struct reading *reading, struct row *row, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    if (read_count(reading, reading->round,
                   "is not a whole number from 0 up; leave it empty in the warm-up",
                   &row->turn.round, err) < 0)
        return -1;
    if (table->cells.at[reading->arm].len == 0)
        return sd_fail(err, "line %lld: the row names no arm", (long long)table->line);
    row->turn.arm = sd_label_number(&reading->arms, table->cells.at[reading->arm]);
    if (reading->arms.spellings.len > SD_ARM_LIMIT)
        return sd_fail(err, "it has more than %d arms", SD_ARM_LIMIT);
    if (is_empty(reading, reading->score.number))
        return 0;
    struct sd_number score;
    if (sd_read_score(table, &reading->score, "leave it empty for a step that was not measured",
                      &score, err) < 0)
        return -1;
    row->score = score.value;
    /* Spreadsheets drop trailing zeros, so the longest score shows how all were rounded. */
    double *resolution = &reading->run->scored.resolution;
    *resolution = fmin(*resolution, score.resolution);
    return 0;
}

static int read_row(struct reading *reading, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    struct row row = {.turn.round = SD_UNKNOWN,
                      .line = table->line,
                      .score = NAN,
                      .others = reading->other_values.len};
    if (reading->rows.len == MOST_ROWS)
        return sd_fail(err, "it has more than %d rows", MOST_ROWS);
    if (sd_check_row_width(table, err) < 0 ||
        read_count(reading, reading->step, "is not a whole number from 0 up", &row.turn.step, err) <
            0 ||
        (!is_empty(reading, reading->round) && read_turn(reading, &row, err) < 0))
        return -1;
    if (reading->rank >= 0)
        row.rank = sd_label_number(&reading->ranks, table->cells.at[reading->rank]);
    SD_EACH (column, &reading->other_columns)
        sd_push(&reading->other_values, read_other(reading, *column));
    sd_push(&reading->rows, row);
    return 0;
}

static int by_step(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->turn.step != b->turn.step)
        return SD_ORDER(a->turn.step, b->turn.step);
    return a->rank != b->rank ? SD_ORDER(a->rank, b->rank) : SD_ORDER(a->line, b->line);
}

static int check_same_step(const struct row *row, const struct row *next, struct sd_error *err)
{
    if (row->rank == next->rank)
        return sd_fail(err,
                       "line %lld: step %lld is also on line %lld; give each run a table of its "
                       "own, and tell ranks apart with a column 'rank'",
                       (long long)next->line, (long long)row->turn.step, (long long)row->line);
    if (row->turn.round != next->turn.round || row->turn.arm != next->turn.arm)
        return sd_fail(err,
                       "line %lld: step %lld has another arm or round on line %lld; all ranks must "
                       "follow one schedule",
                       (long long)next->line, (long long)row->turn.step, (long long)row->line);
    return 0;
}

static void add_value(struct sd_series *series, int64_t step, double value)
{
    if (isinf(value) && series->not_finite++ == 0)
        series->first_not_finite = step;
    if (isfinite(value))
        sd_series_add(series, (struct sd_point){step, value});
}

/* Adds the step whose ranks are the rows from `first` up to `end`. */
static int add_step(const struct reading *reading, const struct row *first, const struct row *end,
                    struct sd_error *err)
{
    struct sd_switched_run *run = reading->run;
    const struct sd_turn *turn = &first->turn;
    for (size_t i = 0; i < run->others.len; i++) {
        double sum = 0;
        for (const struct row *row = first; row < end; row++)
            sum += reading->other_values.at[row->others + i];
        add_value(&run->others.at[i], turn->step, sum / (double)(end - first));
    }
    if (turn->round == SD_UNKNOWN) {
        run->warm_up_steps += run->turns.len == 0;
        return 0;
    }
    if (run->turns.len > 0 && turn->round < sd_last(&run->turns)->round)
        return sd_fail(err,
                       "line %lld: step %lld is in round %lld, but an earlier step is in round "
                       "%lld; the rounds must follow each other",
                       (long long)first->line, (long long)turn->step, (long long)turn->round,
                       (long long)sd_last(&run->turns)->round);
    sd_push(&run->turns, *turn);
    double worst = NAN;
    for (const struct row *row = first; row < end; row++)
        worst = (run->scored.direction == SD_HIGHER_IS_BETTER ? fmin : fmax)(worst, row->score);
    add_value(&run->scored, turn->step, isnan(worst) ? INFINITY : worst);
    return 0;
}

static int add_steps(struct reading *reading, struct sd_error *err)
{
    sd_sort(&reading->rows, by_step);
    const struct row *first = reading->rows.at, *all_end = first + reading->rows.len;
    while (first < all_end) {
        const struct row *end = first + 1;
        for (; end < all_end && end->turn.step == first->turn.step; end++)
            if (check_same_step(end - 1, end, err) < 0)
                return -1;
        if (add_step(reading, first, end, err) < 0)
            return -1;
        first = end;
    }
    if (reading->run->turns.len == 0)
        return sd_fail(err, "no row has a round, so all of them are warm-up");
    return 0;
}

static int open_table(struct reading *reading, struct sd_input *input, struct sd_error *err)
{
    struct sd_table_layout layout;
    if (sd_input_head(input).len == 0)
        return sd_fail(err, "the file is empty");
    if (!sd_table_find(sd_input_head(input), is_key_column, &layout) || !layout.has_key)
        return sd_fail(err, "it is not a table of steps; the first line should name the columns, "
                            "as in step,round,arm,duration_s");
    return sd_table_open_as(&reading->table, input, &layout, err);
}

static int read_rows(struct reading *reading, const struct sd_input *input,
                     enum sd_direction direction, struct sd_error *err)
{
    struct sd_series *scored = &reading->run->scored;
    scored->direction = direction ? direction : scored->direction;
    scored->resolution = INFINITY;
    int rc;
    while ((rc = sd_table_next(&reading->table, err)) > 0)
        if (read_row(reading, err) < 0)
            return -1;
    if (rc == 0 && sd_input_is_cut(input))
        return sd_fail(err, "the file is cut short");
    if (rc == 0 && reading->rows.len == 0)
        return sd_fail(err, "the table has no rows");
    return rc < 0 ? -1 : add_steps(reading, err);
}

int sd_read_round_table(const char *path, const char *metric, enum sd_direction direction,
                        struct sd_switched_run *run, struct sd_error *err)
{
    *run = (struct sd_switched_run){0};
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return sd_fail_within(err, "%s", path);
    struct reading reading = {.run = run};
    bool failed = open_table(&reading, input, err) < 0 || find_columns(&reading, metric, err) < 0 ||
                  read_rows(&reading, input, direction, err) < 0;
    SD_EACH (arm, &reading.arms.spellings)
        sd_push(&run->arms, sd_strdup(*arm));
    sd_table_close(&reading.table);
    sd_input_close(input);
    sd_labels_free(&reading.arms);
    sd_labels_free(&reading.ranks);
    sd_vec_free(&reading.other_columns);
    sd_vec_free(&reading.other_values);
    sd_vec_free(&reading.rows);
    free(reading.score.suffix);
    return failed ? sd_fail_within(err, "%s", path) : 0;
}
