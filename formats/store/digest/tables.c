#include "formats/store/digest/tables.h"

#include <inttypes.h>

/* The values that a column may hold. */
enum domain {
    ANY,
    AMOUNT,
    AMOUNT_OR_UNKNOWN,
    TIME_OR_UNKNOWN,
    FLAG,
    SLOT,
    SHAPE,
    NAME,
    NAME_OR_NONE,
    PART,
    OP,
    PATH,
    FIGURE,
};

struct column {
    size_t offset, size;
    enum domain domain;
};

#define COLUMN(type, field, domain)                                                                \
    {                                                                                              \
        offsetof(struct type, field), sizeof(((struct type *)0)->field), domain                    \
    }

/* The order of the columns is part of the format. */
static const struct column slots[] = {
    COLUMN(sd_slot, step, ANY),
    COLUMN(sd_slot, duration_ns, AMOUNT),
    COLUMN(sd_slot, first_start, TIME_OR_UNKNOWN),
    COLUMN(sd_slot, last_end, TIME_OR_UNKNOWN),
    COLUMN(sd_slot, copies, AMOUNT),
    COLUMN(sd_slot, copy_ns, AMOUNT),
    COLUMN(sd_slot, memsets, AMOUNT),
    COLUMN(sd_slot, peak_bytes[SD_MEMORY_ALLOCATOR], AMOUNT_OR_UNKNOWN),
    COLUMN(sd_slot, peak_bytes[SD_MEMORY_RESERVED], AMOUNT_OR_UNKNOWN),
    COLUMN(sd_slot, peak_bytes[SD_MEMORY_DRIVER], AMOUNT_OR_UNKNOWN),
    COLUMN(sd_slot, peak_bytes[SD_MEMORY_DEVICE], AMOUNT_OR_UNKNOWN),
    COLUMN(sd_slot, incomplete, FLAG),
};

static const struct column kernels[] = {
    COLUMN(sd_kernel_total, slot, SLOT),
    COLUMN(sd_kernel_total, name, NAME),
    COLUMN(sd_kernel_total, count, AMOUNT),
    COLUMN(sd_kernel_total, ns, AMOUNT),
};

static const struct column stretches[] = {
    COLUMN(sd_stretch, ns, AMOUNT),
    COLUMN(sd_stretch, members, AMOUNT),
};

static const struct column activities[] = {
    COLUMN(sd_activity, slot, SLOT),
    COLUMN(sd_activity, part, PART),
};

static const struct column shapes[] = {
    COLUMN(sd_call_shape, bytes, AMOUNT_OR_UNKNOWN),
    COLUMN(sd_call_shape, ctas, AMOUNT_OR_UNKNOWN),
    COLUMN(sd_call_shape, communicator, NAME_OR_NONE),
    COLUMN(sd_call_shape, algorithm, NAME_OR_NONE),
    COLUMN(sd_call_shape, protocol, NAME_OR_NONE),
    COLUMN(sd_call_shape, group_size, AMOUNT),
    COLUMN(sd_call_shape, channels, AMOUNT),
    COLUMN(sd_call_shape, op, OP),
    COLUMN(sd_call_shape, path, PATH),
    COLUMN(sd_call_shape, rides, FLAG),
};

static const struct column calls[] = {
    COLUMN(sd_timed_call, ns, AMOUNT),
    COLUMN(sd_timed_call, slot, SLOT),
    COLUMN(sd_timed_call, shape, SHAPE),
};

static const struct column live[] = {
    COLUMN(sd_live_blocks, bytes_each, AMOUNT),
    COLUMN(sd_live_blocks, count, AMOUNT),
    COLUMN(sd_live_blocks, figure, FIGURE),
};

#define TABLE(name)                                                                                \
    {                                                                                              \
#name, name, SD_COUNT(name), offsetof(struct sd_profile, name),                            \
            sizeof *((struct sd_profile *)0)->name.at                                              \
    }

static const struct table {
    const char *name;
    const struct column *columns;
    size_t column_count;
    size_t offset; /* of its vector in the profile */
    size_t row_bytes;
} tables[SD_DIGEST_TABLES] = {
    TABLE(slots),  TABLE(kernels), TABLE(stretches), TABLE(activities),
    TABLE(shapes), TABLE(calls),   TABLE(live),
};

/* Any of the profile's vectors, copied in and out because their types differ. */
typedef SD_VEC(char) untyped_vec;

static untyped_vec vec_of(const struct sd_profile *profile, const struct table *table)
{
    untyped_vec vec;
    memcpy(&vec, (const char *)profile + table->offset, sizeof vec);
    return vec;
}

size_t sd_digest_columns(enum sd_digest_table table)
{
    return tables[table].column_count;
}

size_t sd_digest_row_bytes(enum sd_digest_table table)
{
    return tables[table].row_bytes;
}

size_t sd_digest_row_count(const struct sd_profile *profile, enum sd_digest_table table)
{
    return vec_of(profile, &tables[table]).len;
}

/* Fields narrower than 64 bits are all unsigned. */
static int64_t load(const void *field, size_t size)
{
    switch (size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)field;
    case sizeof(uint16_t):
        return *(const uint16_t *)field;
    case sizeof(uint32_t):
        return *(const uint32_t *)field;
    default:
        return *(const int64_t *)field;
    }
}

static void store(void *field, size_t size, int64_t value)
{
    switch (size) {
    case sizeof(uint8_t):
        *(uint8_t *)field = (uint8_t)value;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)field = (uint16_t)value;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)field = (uint32_t)value;
        break;
    default:
        *(int64_t *)field = value;
    }
}

void sd_digest_get_rows(const struct sd_profile *profile, size_t first, struct sd_digest_rows rows)
{
    const struct table *table = &tables[rows.table];
    const char *start = vec_of(profile, table).at + first * table->row_bytes;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        for (size_t row = 0; row < rows.count; row++)
            *rows.values++ = load(start + row * table->row_bytes + column->offset, column->size);
    }
}

struct range {
    int64_t least, most;
    int64_t exception; /* one more value that is allowed, if `has_exception` */
    bool has_exception;
};

static struct range range_of(const struct column *column, const struct sd_profile *profile,
                             size_t names)
{
    const struct range ranges[] = {
        [ANY] = {INT64_MIN, INT64_MAX},
        [AMOUNT] = {0, column->size == sizeof(int64_t) ? INT64_MAX : UINT32_MAX},
        [AMOUNT_OR_UNKNOWN] = {0, INT64_MAX, SD_UNKNOWN, true},
        [TIME_OR_UNKNOWN] = {0, SD_LATEST_TIME, SD_UNKNOWN, true},
        [FLAG] = {0, 1},
        [SLOT] = {0, (int64_t)profile->slots.len - 1},
        [SHAPE] = {0, (int64_t)profile->shapes.len - 1},
        [NAME] = {0, (int64_t)names - 1},
        [NAME_OR_NONE] = {0, (int64_t)names - 1, SD_NO_NAME, true},
        [PART] = {0, SD_PART_IDLE - 1},
        [OP] = {0, SD_OPS - 1},
        [PATH] = {0, SD_PATHS - 1},
        [FIGURE] = {0, SD_MEMORY_FIGURES - 1},
    };
    return ranges[column->domain];
}

static bool is_within(struct range range, int64_t value)
{
    return (value >= range.least && value <= range.most) ||
           (range.has_exception && value == range.exception);
}

/* Returns the first of `count` new, zeroed rows. */
static char *grow(struct sd_profile *profile, const struct table *table, size_t count)
{
    untyped_vec vec = vec_of(profile, table);
    if (vec.len + count > vec.cap)
        vec.at = sd_vec_grown(vec.at, &vec.cap, vec.len + count, table->row_bytes);
    char *start = memset(vec.at + vec.len * table->row_bytes, 0, count * table->row_bytes);
    vec.len += count;
    memcpy((char *)profile + table->offset, &vec, sizeof vec);
    return start;
}

int sd_digest_add_rows(struct sd_profile *profile, size_t names, struct sd_digest_rows rows,
                       struct sd_error *err)
{
    if (rows.count == 0)
        return 0;
    const struct table *table = &tables[rows.table];
    char *start = grow(profile, table, rows.count);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column column = table->columns[i];
        const struct range range = range_of(&column, profile, names);
        for (size_t row = 0; row < rows.count; row++) {
            int64_t value = *rows.values++;
            if (!is_within(range, value))
                return sd_fail(err, "column %zu of its %s cannot be %" PRId64, i + 1, table->name,
                               value);
            store(start + row * table->row_bytes + column.offset, column.size, value);
        }
    }
    return 0;
}

static bool is_period(int64_t start, int64_t end)
{
    return start == SD_UNKNOWN ? end == SD_UNKNOWN : start >= 0 && start <= end;
}

int sd_digest_check_profile(const struct sd_profile *profile, struct sd_error *err)
{
    bool fits = profile->slots.len > 0 && is_period(profile->began, profile->ended);
    SD_EACH (slot, &profile->slots)
        fits &= is_period(slot->first_start, slot->last_end);
    uint64_t members = 0;
    SD_EACH (stretch, &profile->stretches)
        members += stretch->members;
    if (!fits || members != profile->activities.len)
        return sd_fail(err, "its tables do not fit together");
    return 0;
}
