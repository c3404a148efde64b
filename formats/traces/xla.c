#include "formats/traces/xla.h"

#include <ctype.h>
#include <strings.h>

#include "formats/base/words.h"

enum sd_xla_stat sd_xla_stat_named(struct sd_slice name)
{
    static const char *const names[SD_XLA_STATS] = {
        "memcpy_details",
        "memset_details",
        "kernel_details",
        "correlation_id",
        "step_num",
        "allocator_name",
        "bytes_allocated",
        "allocation_bytes",
        "addr",
        "gpu_device_name",
        "core_count",
        "memory_size",
        "profile_start_time",
        "process_id",
        "hlo_op",
        "name",
    };
    for (int stat = 0; stat < SD_XLA_STATS && name.len; stat++)
        if ((*name.at | 0x20) == *names[stat] && name.len == strlen(names[stat]) &&
            strncasecmp(name.at, names[stat], name.len) == 0)
            return (enum sd_xla_stat)stat;
    return SD_XLA_STATS;
}

/* -1 if there is no digit. */
static int64_t take_number(const char **at, const char *end)
{
    int64_t number = -1;
    for (; *at < end && isdigit((unsigned char)**at) && number < INT64_MAX / 100; ++*at)
        number = SD_MAX(number, 0) * 10 + (**at - '0');
    return number;
}

int64_t sd_xla_number_after(struct sd_slice name, const char *prefix)
{
    const char *at = sd_slice_find(name, prefix);
    if (!at)
        return -1;
    at += strlen(prefix);
    return take_number(&at, name.at + name.len);
}

static int64_t ctas_in(struct sd_slice details)
{
    const char *at = sd_slice_find(details, "grid:");
    const char *end = at ? details.at + details.len : NULL;
    if (!at)
        return SD_UNKNOWN;
    at += strlen("grid:");
    int64_t ctas = take_number(&at, end);
    while (at < end && *at++ == ',')
        ctas = sd_times_known(ctas, take_number(&at, end));
    return ctas;
}

struct sd_work sd_xla_work(enum sd_xla_stat stat, struct sd_slice details, struct sd_slice name)
{
    struct sd_work work = sd_work_of(SD_WORK_KERNEL);
    if (stat == SD_XLA_MEMCPY_DETAILS) {
        work.kind = SD_WORK_COPY;
        work.size = sd_xla_number_after(details, "size:");
        work.copy_kind = (uint8_t)sd_copy_kind_in(name);
        if (work.copy_kind == SD_COPY_TO_PEER)
            work.peer = (int16_t)sd_xla_number_after(details, "dest:");
    } else if (stat == SD_XLA_MEMSET_DETAILS) {
        work.kind = SD_WORK_MEMSET;
        work.size = sd_xla_number_after(details, "num_bytes:");
    } else {
        work.size = ctas_in(details);
    }
    return work;
}

struct sd_origin sd_xla_origin(struct sd_events *events, struct sd_slice hlo_op,
                               struct sd_slice name_stack)
{
    struct sd_names *names = &events->source->names;
    struct sd_origin origin = sd_unknown_origin();
    if (!events->batch.keys)
        return origin;
    if (hlo_op.len)
        origin.labels[SD_BY_OP] = sd_names_add(names, hlo_op.at, hlo_op.len);
    origin.hides_phase = !name_stack.len || !sd_slice_find(name_stack, "/");
    if (origin.hides_phase)
        return origin;
    if (sd_phase_of_name_stack(name_stack) != SD_NO_PHASE)
        origin.labels[SD_BY_PHASE] =
            sd_intern(names, sd_phase_name(sd_phase_of_name_stack(name_stack)));
    events->scratch.len = 0;
    sd_module_of_name_stack(name_stack, &events->scratch);
    if (events->scratch.len)
        origin.labels[SD_BY_MODULE] = sd_intern(names, events->scratch.at);
    return origin;
}
