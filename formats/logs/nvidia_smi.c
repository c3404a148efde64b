#include "formats/logs/nvidia_smi.h"

#include <math.h>

#include "formats/base/words.h"

enum column {
    OTHER,
    CLOCK,
    POWER,
    UTILIZATION,
    REASON_BITS,
    IS_IDLE,
    IS_THROTTLED,
};

/* Bits of NVML's reasons for a lower clock. The other bits are settings that the user chose. */
enum {
    IDLE_BIT = 0x1,
    THROTTLE_BITS =
        0x4 | 0x8 | 0x20 | 0x40 | 0x80, /* the power cap, and slowdowns for heat or power */
};

/* Older drivers say "throttle" for "event". */
#define REASON(name, column)                                                                       \
    {"clocks_event_reasons." name, column},                                                        \
    {                                                                                              \
        "clocks_throttle_reasons." name, column                                                    \
    }

static enum column column_of(struct sd_slice header)
{
    static const struct {
        const char *name;
        enum column column;
    } names[] = {
        {"clocks.current.sm", CLOCK},
        {"clocks.sm", CLOCK},
        {"power.draw", POWER},
        {"power.draw.average", POWER},
        {"power.draw.instant", POWER},
        {"utilization.gpu", UTILIZATION},
        REASON("active", REASON_BITS),
        REASON("gpu_idle", IS_IDLE),
        REASON("sw_power_cap", IS_THROTTLED),
        REASON("hw_slowdown", IS_THROTTLED),
        REASON("sw_thermal_slowdown", IS_THROTTLED),
        REASON("hw_thermal_slowdown", IS_THROTTLED),
        REASON("hw_power_brake_slowdown", IS_THROTTLED),
    };
    const char *unit = sd_slice_find(header, "[");
    struct sd_slice name = unit ? sd_slice_between(header.at, unit) : header;
    for (size_t i = 0; i < SD_COUNT(names); i++)
        if (sd_same_name(name, names[i].name))
            return names[i].column;
    return OTHER;
}

bool sd_is_smi_column(struct sd_slice name)
{
    return column_of(name) != OTHER;
}

void sd_find_smi_columns(const struct sd_table *table, sd_smi_columns *columns)
{
    bool has_any = false;
    SD_EACH (name, &table->names) {
        sd_push(columns, (uint8_t)column_of(sd_slice_of(*name)));
        has_any |= *sd_last(columns) != OTHER;
    }
    if (!has_any)
        sd_vec_free(columns);
}

/* Returns the reasons that a cell gives as NVML's bits, or -1 if it gives none, as with [N/A]. */
static int64_t reasons_in(enum column column, struct sd_slice cell)
{
    if (column != REASON_BITS)
        return sd_same_name(cell, "not active") ? 0
               : !sd_same_name(cell, "active")  ? -1
               : column == IS_IDLE              ? IDLE_BIT
                                                : THROTTLE_BITS;
    char *text = sd_slice_dup(cell), *end;
    int64_t bits = strtoll(text, &end, 16);
    bool is_number = end > text && !*end;
    free(text);
    return is_number ? bits : -1;
}

int sd_take_smi_row(const struct sd_table *table, const sd_smi_columns *columns,
                    struct sd_telemetry *telemetry, struct sd_error *err)
{
    double numbers[REASON_BITS] = {NAN, NAN, NAN, NAN}, is_throttled = NAN;
    bool is_idle = false;
    for (size_t i = 0; i < columns->len; i++) {
        enum column column = columns->at[i];
        if (column >= REASON_BITS) {
            int64_t bits = reasons_in(column, table->cells.at[i]);
            is_idle |= bits > 0 && bits & IDLE_BIT;
            if (bits >= 0 && column != IS_IDLE)
                is_throttled = fmax(is_throttled, (bits & THROTTLE_BITS) != 0);
        } else if (column != OTHER) {
            struct sd_number number;
            struct sd_slice unit;
            int found = sd_table_number(table, i, &number, &unit, err);
            if (found < 0)
                return -1;
            numbers[column] = found ? number.value : numbers[column];
        }
    }
    if (!is_idle && numbers[UTILIZATION] != 0)
        sd_telemetry_add(telemetry,
                         (struct sd_gpu_sample){numbers[CLOCK], numbers[POWER], is_throttled});
    return 0;
}
