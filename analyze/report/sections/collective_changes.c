/* How the collective calls of two sides differ. */
#include <math.h>

#include "analyze/report/sections.h"

static cJSON *add_calls(cJSON *list, const struct sd_collective_change *change)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "op", sd_op_name(change->op));
    sd_json_add_real(json, "time_change_pct", change->time_change_pct);
    sd_json_add_bool(json, "path_changed", change->path_changed);
    sd_json_add_pair(json, "calls", change->calls);
    sd_json_add_pair(json, "copy_engine_calls", change->copy_engine_calls);
    sd_json_add_pair(json, "ctas", change->ctas);
    sd_json_add_pair(json, "time_ns", change->time_ns);
    sd_json_add_pair(json, "wait_ns", change->wait_ns);
    sd_json_add_pair(json, "cta_ns", change->cta_ns);
    sd_json_add_pair(json, "bus_bandwidth", change->bus_bandwidth);
    return json;
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    cJSON *collectives = sd_json_add_list(json, "collectives");
    SD_EACH (change, &diff->collectives)
        add_calls(collectives, change);
    cJSON *groups = sd_json_add_list(json, "call_groups");
    SD_EACH (change, &diff->call_groups) {
        cJSON *item = add_calls(groups, change);
        sd_json_add_integer(item, "call_bytes", change->call_bytes);
        sd_json_add_integer(item, "group_size",
                            change->group_size ? change->group_size : SD_UNKNOWN);
        sd_json_add_text(item, "base_method", change->base_method);
        sd_json_add_text(item, "new_method", change->new_method);
    }
}

static void show_ops(struct sd_document *document, const struct sd_diff *diff,
                     const struct sd_sides *sides)
{
    sd_subheading(document, "Collectives %s", diff->per_step ? "per rank and step" : "per rank");
    struct sd_grid *grid =
        sd_add_sides_grid(document, "collective", sides, ">change|>calls|>on copy engines|>CTAs");
    bool copied = false;
    SD_EACH (op, &diff->collectives) {
        sd_put(grid, sd_op_name(op->op));
        struct sd_scale scale = sd_time_scale(fmax(op->time_ns.base, op->time_ns.new));
        sd_put(grid, sd_scaled(op->time_ns.base, scale).text);
        sd_put(grid, sd_scaled(op->time_ns.new, scale).text);
        sd_put(grid, sd_speed_field(op->time_change_pct, SD_RISE_IS_SLOWER).text);
        sd_put_counts(grid, op->calls);
        bool has_copies = op->copy_engine_calls.base > 0 || op->copy_engine_calls.new > 0;
        if (has_copies)
            sd_put_counts(grid, op->copy_engine_calls);
        else
            sd_put(grid, NULL);
        sd_put_counts(grid, op->ctas);
        copied |= has_copies;
    }
    if (copied)
        sd_say(
            document, SD_BLOCK_NOTE,
            "A call on copy engines is timed from its first copy, so its real time may be longer.");
}

/* NCCL reports no algorithm for a call on copy engines. */
static const char *method_of(const char *reported, double copy_engine_calls)
{
    return reported ? reported : copy_engine_calls > 0 ? "copy engines" : NULL;
}

static void show_call_groups(struct sd_document *document, const struct sd_diff *diff,
                             const struct sd_sides *sides)
{
    size_t rows = SD_MIN(diff->call_groups.len, sides->most_rows);
    bool adds_something = false;
    SD_EACH (group, &diff->call_groups)
        adds_something |= group->call_bytes != SD_UNKNOWN || !isnan(group->wait_ns.new);
    if (!adds_something)
        return;
    struct sd_grid *grid = sd_add_grid(
        document, "change by size|>size|>ranks|>time|>waiting|>SM time|>bus GB/s|algo/proto");
    for (size_t i = 0; i < rows; i++) {
        const struct sd_collective_change *group = &diff->call_groups.at[i];
        sd_put(grid, sd_op_name(group->op));
        sd_put(grid, sd_size(sd_real(group->call_bytes)).text);
        sd_put(grid, group->group_size ? sd_count((double)group->group_size).text : NULL);
        const struct sd_pair times[] = {group->time_ns, group->wait_ns, group->cta_ns};
        for (size_t j = 0; j < SD_COUNT(times); j++)
            sd_put(grid, sd_time_change(times[j].new - times[j].base).text);
        struct sd_pair bandwidth = group->bus_bandwidth;
        struct sd_scale scale = {1e9, "", fmin(bandwidth.base, bandwidth.new) < 1e10 ? 2 : 1};
        sd_put_both(grid, sd_scaled(bandwidth.base, scale).text,
                    sd_scaled(bandwidth.new, scale).text);
        sd_put_both(grid, method_of(group->base_method, group->copy_engine_calls.base),
                    method_of(group->new_method, group->copy_engine_calls.new));
    }
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if (!diff->collectives.len)
        return;
    show_ops(document, diff, sides);
    enum sd_reach before = sd_limit_reach(document, SD_IN_TEXT);
    show_call_groups(document, diff, sides);
    document->reach = before;
}

const struct sd_section sd_collective_changes_section = {
    .change_data = add_change,
    .change_page = show_change,
};
