#include "formats/store/digest/tables.h"

#include <inttypes.h>

/* The values that a column may hold. */
enum domain {
    AMOUNT,
    ANY,
    SMALL_AMOUNT,
    AMOUNT_OR_UNKNOWN,
    TIME_OR_UNKNOWN,
    FLAG,
    STEP,
    SHAPE,
    NAME,
    NAME_OR_NONE,
    PART,
    OP,
    PATH,
    FIGURE,
};

/* Digests store these numbers. Breakdowns have the others; 1 is that of kernels. */
enum {
    STEPS = 0,
    BUCKETS = 2,
    ACTIVITIES = 3,
    SHAPES = 4,
    CALLS = 5,
    LIVE = 6,
    SAMPLES = 12,
    DISTURBED = 13,
    SKETCHES = 20,
    FIXED_TABLES
};

/* The order of the columns is part of the format. */
struct sd_digest_layout {
    const char *name;
    size_t columns, row_bytes;
    enum domain domains[SD_MOST_DIGEST_COLUMNS];
};

static const struct sd_digest_layout layouts[FIXED_TABLES] = {
    [STEPS] = {"steps",
               12,
               96,
               {ANY, AMOUNT, TIME_OR_UNKNOWN, TIME_OR_UNKNOWN, AMOUNT, AMOUNT, AMOUNT,
                AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN, FLAG}},
    [BUCKETS] = {"overlap buckets", 2, 16, {AMOUNT, SMALL_AMOUNT}},
    [ACTIVITIES] = {"activities", 2, 8, {STEP, PART}},
    [SHAPES] = {"shapes",
                10,
                40,
                {AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN, NAME_OR_NONE, NAME_OR_NONE, NAME_OR_NONE,
                 SMALL_AMOUNT, SMALL_AMOUNT, OP, PATH, FLAG}},
    [CALLS] = {"calls", 3, 16, {AMOUNT, STEP, SHAPE}},
    [LIVE] = {"live blocks", 3, 24, {AMOUNT, AMOUNT, FIGURE}},
    [SAMPLES] = {"samples",
                 SD_SAMPLE_COLUMNS,
                 16,
                 {STEP, STEP, SMALL_AMOUNT, AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN, AMOUNT_OR_UNKNOWN,
                  AMOUNT_OR_UNKNOWN}},
    [DISTURBED] = {"steps slowed by --ops", 2, 8, {STEP, SMALL_AMOUNT}},
    [SKETCHES] = {"sketches", 5, 24, {STEP, AMOUNT, AMOUNT, AMOUNT, AMOUNT}},
};

static struct sd_digest_table fixed_table(uint32_t number)
{
    const struct sd_digest_layout *layout = &layouts[number];
    return (struct sd_digest_table){number, layout->columns, layout->row_bytes, layout};
}

static struct sd_digest_table breakdown_table(const struct sd_breakdown *breakdown)
{
    static const struct sd_digest_layout layout = {"breakdowns", .domains = {STEP, NAME}};
    return (struct sd_digest_table){breakdown->digest_table, sd_table_columns(breakdown),
                                    8 + 8 * breakdown->measure_count, &layout, breakdown};
}

bool sd_digest_find_table(uint32_t number, const struct sd_breakdown *const *breakdowns,
                          struct sd_digest_table *table)
{
    if (number < FIXED_TABLES && layouts[number].columns) {
        *table = fixed_table(number);
        return true;
    }
    for (; breakdowns && *breakdowns; breakdowns++) {
        if (!(*breakdowns)->regroups && (*breakdowns)->digest_table == number) {
            *table = breakdown_table(*breakdowns);
            return true;
        }
    }
    return false;
}

static void visit(struct sd_digest_visitor visitor, uint32_t number, const int64_t *row)
{
    struct sd_digest_table table = fixed_table(number);
    visitor.row(visitor.context, &table, row);
}

static void visit_steps(const struct sd_profile *profile, struct sd_digest_visitor visitor)
{
    for (uint32_t i = 0, next = 0; i < profile->steps->len; i++) {
        const struct sd_step *step = &profile->steps->at[i];
        bool has_totals = next < profile->totals.len && profile->totals.at[next].step == i;
        struct sd_step_totals own = has_totals ? profile->totals.at[next++] : sd_empty_totals(i);
        visit(visitor, STEPS,
              (int64_t[]){step->number, step->duration_ns, own.first_start, own.last_end,
                          own.copies, own.copy_ns, own.memsets, own.peak_bytes[0],
                          own.peak_bytes[1], own.peak_bytes[2], own.peak_bytes[3],
                          step->incomplete});
    }
}

void sd_digest_visit_rows(const struct sd_profile *profile, struct sd_digest_visitor visitor)
{
    visit_steps(profile, visitor);
    SD_EACH (own, &profile->tables) {
        struct sd_digest_table table = breakdown_table(own->breakdown);
        SD_EACH_ROW (cursor, &own->rows)
            visitor.row(visitor.context, &table, cursor.row);
    }
    SD_EACH (bucket, &profile->buckets)
        visit(visitor, BUCKETS, (int64_t[]){bucket->ns, bucket->members});
    SD_EACH (activity, &profile->activities)
        visit(visitor, ACTIVITIES, (int64_t[]){activity->step, activity->part});
    SD_EACH (shape, &profile->shapes)
        visit(visitor, SHAPES,
              (int64_t[]){shape->bytes, shape->ctas, shape->communicator, shape->algorithm,
                          shape->protocol, shape->group_size, shape->channels, shape->op,
                          shape->path, shape->is_fused});
    SD_EACH_ROW (cursor, &profile->calls)
        visit(visitor, CALLS, cursor.row);
    SD_EACH_ROW (cursor, &profile->sketches)
        visit(visitor, SKETCHES, cursor.row);
    SD_EACH (blocks, &profile->live)
        visit(visitor, LIVE, (int64_t[]){blocks->bytes_each, blocks->count, blocks->figure});
    SD_EACH_ROW (cursor, &profile->samples)
        visit(visitor, SAMPLES, cursor.row);
    SD_EACH (step, profile->steps)
        if (step->is_disturbed)
            visit(visitor, DISTURBED, (int64_t[]){step - profile->steps->at, step->detailed_keys});
}

static bool is_in(enum domain domain, int64_t value, const struct sd_profile *profile, size_t names)
{
    uint64_t index = (uint64_t)value;
    switch (domain) {
    case AMOUNT:
        return value >= 0;
    case SMALL_AMOUNT:
        return index <= UINT32_MAX;
    case AMOUNT_OR_UNKNOWN:
        return value >= 0 || value == SD_UNKNOWN;
    case TIME_OR_UNKNOWN:
        return index <= SD_LATEST_TIME || value == SD_UNKNOWN;
    case FLAG:
        return index <= 1;
    case STEP:
        return index < profile->steps->len;
    case SHAPE:
        return index < profile->shapes.len;
    case NAME:
    case NAME_OR_NONE:
        return index < names || (domain == NAME_OR_NONE && index == SD_NO_NAME);
    case PART:
        return index < SD_PART_IDLE;
    case OP:
        return index < SD_OPS;
    case PATH:
        return index < SD_PATHS;
    case FIGURE:
        return index < SD_MEMORY_FIGURES;
    default:
        return true;
    }
}

static void add_step(struct sd_profile *profile, const int64_t *row)
{
    uint32_t index = (uint32_t)profile->steps->len;
    sd_push(profile->steps, (struct sd_step){row[0], row[1], row[11]});
    sd_push(&profile->totals,
            (struct sd_step_totals){
                index, row[2], row[3], row[4], row[5], row[6], {row[7], row[8], row[9], row[10]}});
}

static void add_disturbed(struct sd_step *step, int64_t keys)
{
    step->is_disturbed = true;
    step->detailed_keys = (uint8_t)(keys & SD_ALL_KEYS);
}

static void add(struct sd_profile *profile, const struct sd_digest_table *table, const int64_t *row)
{
    if (table->breakdown)
        sd_rows_add(sd_profile_table(profile, table->breakdown), row);
    else if (table->number == STEPS)
        add_step(profile, row);
    else if (table->number == BUCKETS)
        sd_push(&profile->buckets, (struct sd_overlap_bucket){row[0], row[1]});
    else if (table->number == ACTIVITIES)
        sd_push(&profile->activities, (struct sd_activity){row[0], row[1]});
    else if (table->number == SHAPES)
        sd_push(&profile->shapes, (struct sd_call_shape){row[0], row[1], row[2], row[3], row[4],
                                                         row[5], row[6], row[7], row[8], row[9]});
    else if (table->number == CALLS)
        sd_rows_add(&profile->calls, row);
    else if (table->number == SAMPLES)
        sd_rows_add(&profile->samples, row);
    else if (table->number == DISTURBED)
        add_disturbed(&profile->steps->at[row[0]], row[1]);
    else if (table->number == SKETCHES)
        sd_rows_add(&profile->sketches, row);
    else
        sd_push(&profile->live, (struct sd_live_blocks){row[0], row[1], row[2]});
}

int sd_digest_add_row(struct sd_profile *profile, size_t names, const struct sd_digest_table *table,
                      const int64_t *row, struct sd_error *err)
{
    for (size_t i = 0; i < table->columns; i++)
        if (!is_in(table->layout->domains[i], row[i], profile, names))
            return sd_fail(err, "column %zu of its %s cannot be %" PRId64, i + 1,
                           table->breakdown ? table->breakdown->key : table->layout->name, row[i]);
    add(profile, table, row);
    return 0;
}

static bool is_period(int64_t start, int64_t end)
{
    return start == SD_UNKNOWN ? end == SD_UNKNOWN : start >= 0 && start <= end;
}

int sd_digest_finish_profile(struct sd_profile *profile, struct sd_error *err)
{
    bool fits = profile->steps->len > 0 && is_period(profile->began, profile->ended);
    SD_EACH (totals, &profile->totals)
        fits &= is_period(totals->first_start, totals->last_end);
    uint64_t members = 0;
    SD_EACH (bucket, &profile->buckets)
        members += bucket->members;
    if (!fits || members != profile->activities.len)
        return sd_fail(err, "its tables do not fit together");
    sd_profile_flush(profile);
    return 0;
}
