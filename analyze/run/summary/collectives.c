#include <math.h>

#include "analyze/run/summary/waits.h"

struct shape_total {
    struct sd_call_shape shape;
    int64_t calls, ns, wait_ns;
};

struct summing {
    struct sd_names keys;
    SD_VEC(struct shape_total) totals;
    const struct sd_profile *profile;
    SD_VEC(uint32_t) total_of_shape; /* for that profile */
};

static void enter_profile(struct summing *summing, const struct sd_profile *profile)
{
    summing->profile = profile;
    summing->total_of_shape.len = 0;
    SD_EACH (shape, &profile->shapes) {
        uint32_t number = sd_names_add(&summing->keys, shape, sizeof *shape);
        if (number == summing->totals.len)
            sd_push(&summing->totals, (struct shape_total){*shape, .wait_ns = SD_UNKNOWN});
        sd_push(&summing->total_of_shape, number);
    }
}

/* A total wait is unknown only while no call has a known wait. */
static void add_wait(int64_t *total, int64_t wait_ns)
{
    if (wait_ns != SD_UNKNOWN) {
        *total = SD_MAX(*total, 0);
        sd_add(total, wait_ns);
    }
}

static void add_call(void *context, const struct sd_profile *profile, const int64_t *call,
                     int64_t wait_ns)
{
    struct summing *summing = context;
    if (summing->profile != profile)
        enter_profile(summing, profile);
    struct shape_total *total =
        &summing->totals.at[summing->total_of_shape.at[call[SD_CALL_SHAPE]]];
    total->calls++;
    sd_add(&total->ns, call[SD_CALL_NS]);
    add_wait(&total->wait_ns, wait_ns);
}

static int64_t times(int64_t each, int64_t count)
{
    int64_t product = 0;
    if (each < 0)
        return SD_UNKNOWN;
    return __builtin_mul_overflow(each, count, &product) ? INT64_MAX : product;
}

/* Returns the bytes on the bus for each byte of a call's input, as nccl-tests defines them. */
static double bus_factor(const struct sd_call_shape *shape)
{
    double ranks = shape->group_size ? (double)shape->group_size : NAN;
    switch (shape->op) {
    case SD_OP_ALL_GATHER:
        return ranks - 1;
    case SD_OP_ALL_REDUCE:
        return 2 * (ranks - 1) / ranks;
    case SD_OP_REDUCE_SCATTER:
    case SD_OP_ALL_TO_ALL:
        return (ranks - 1) / ranks;
    case SD_OP_BROADCAST:
    case SD_OP_REDUCE:
        return 1;
    default:
        return NAN;
    }
}

/* `bus_bandwidth` holds the bytes on the bus until `finish` divides it. */
static void add_total(struct sd_collective *sum, const struct shape_total *total)
{
    const struct sd_call_shape *shape = &total->shape;
    int64_t bytes = times(shape->bytes, total->calls);
    if (!sum->calls)
        sum->wait_ns = SD_UNKNOWN;
    sum->op = shape->op;
    sum->calls += total->calls;
    sum->path_calls[shape->path] += total->calls;
    sd_add(&sum->path_bytes[shape->path], SD_MAX(bytes, 0));
    sd_add_known(&sum->bytes, bytes);
    sd_add_known(&sum->ctas, times(shape->ctas, total->calls));
    sd_add_known(&sum->cta_ns, times(shape->ctas, total->ns));
    sd_add(&sum->time_ns, total->ns);
    add_wait(&sum->wait_ns, total->wait_ns);
    sum->bus_bandwidth += bytes == SD_UNKNOWN ? NAN : (double)bytes * bus_factor(shape);
}

static void finish(struct sd_collective *sum)
{
    sum->bus_bandwidth = sum->time_ns ? sum->bus_bandwidth / (double)sum->time_ns * 1e9 : NAN;
}

static char *name_or_null(const struct sd_names *names, uint32_t name)
{
    return name == SD_NO_NAME ? NULL : sd_strdup(sd_name(names, name));
}

static struct sd_collective *group_of(struct sd_summary *summary, struct sd_names *keys,
                                      struct sd_call_shape shape, const struct sd_names *names)
{
    int64_t channels = shape.channels;
    shape.ctas = shape.channels = shape.is_fused = 0;
    uint32_t number = sd_names_add(keys, &shape, sizeof shape);
    if (number == summary->call_groups.len) {
        struct sd_collective *group = sd_append(&summary->call_groups);
        group->call_bytes = shape.bytes;
        group->group_size = shape.group_size;
        group->communicator = name_or_null(names, shape.communicator);
        group->algorithm = name_or_null(names, shape.algorithm);
        group->protocol = name_or_null(names, shape.protocol);
    }
    struct sd_collective *group = &summary->call_groups.at[number];
    group->channels = SD_MAX(group->channels, channels);
    return group;
}

static int longest_first(const void *left, const void *right)
{
    const struct sd_collective *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return SD_ORDER(b->time_ns, a->time_ns);
    return a->op != b->op ? SD_ORDER(a->op, b->op) : SD_ORDER(b->call_bytes, a->call_bytes);
}

void sd_sum_collectives(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    struct summing summing = {0};
    sd_find_waits(coverage, add_call, &summing, summary);
    struct sd_collective by_op[SD_OPS] = {0};
    struct sd_names keys = {0};
    SD_EACH (total, &summing.totals) {
        if (total->calls) {
            add_total(&by_op[total->shape.op], total);
            add_total(group_of(summary, &keys, total->shape, &coverage->run->names), total);
        }
    }
    for (int op = 0; op < SD_OPS; op++) {
        finish(&by_op[op]);
        if (by_op[op].calls)
            sd_push(&summary->collectives, by_op[op]);
    }
    SD_EACH (group, &summary->call_groups)
        finish(group);
    sd_sort(&summary->call_groups, longest_first);
    sd_names_free(&keys);
    sd_names_free(&summing.keys);
    sd_vec_free(&summing.totals);
    sd_vec_free(&summing.total_of_shape);
}
