/* The collective calls of a run, as traced and as NCCL logged them. */
#include "analyze/report/sections.h"

static int64_t unknown_if_zero(int64_t value)
{
    return value ? value : SD_UNKNOWN;
}

static void add_logged_calls(cJSON *json, const struct sd_logged_calls *logged)
{
    cJSON *list = sd_json_add_list(json, "logged_calls");
    for (enum sd_op op = 0; op < SD_OPS; op++) {
        const int64_t *calls = logged->calls[op];
        if (!calls[SD_PATH_SM] && !calls[SD_PATH_COPY_ENGINE])
            continue;
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "op", sd_op_name(op));
        sd_json_add_integer(item, "sm_calls", calls[SD_PATH_SM]);
        sd_json_add_integer(item, "copy_engine_calls", calls[SD_PATH_COPY_ENGINE]);
    }
    list = sd_json_add_list(json, "logged_methods");
    SD_EACH (method, &logged->methods) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "op", sd_op_name(method->op));
        sd_json_add_text(item, "algorithm", method->algorithm);
        sd_json_add_text(item, "protocol", method->protocol);
        sd_json_add_integer(item, "calls", method->calls);
    }
    sd_json_add_integer(json, "buffer_fallbacks", unknown_if_zero(logged->buffer_fallbacks));
}

static cJSON *add_calls(cJSON *list, const struct sd_collective *calls)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "op", sd_op_name(calls->op));
    sd_json_add_integer(json, "calls", calls->calls);
    sd_json_add_integer(json, "sm_calls", calls->path_calls[SD_PATH_SM]);
    sd_json_add_integer(json, "copy_engine_calls", calls->path_calls[SD_PATH_COPY_ENGINE]);
    sd_json_add_integer(json, "ctas", calls->ctas);
    sd_json_add_integer(json, "time_ns", calls->time_ns);
    sd_json_add_bool(json, "time_is_lower_bound", calls->path_calls[SD_PATH_COPY_ENGINE] > 0);
    sd_json_add_integer(json, "wait_ns", calls->wait_ns);
    sd_json_add_integer(json, "cta_ns", calls->cta_ns);
    sd_json_add_integer(json, "bytes", calls->bytes);
    sd_json_add_real(json, "bus_bandwidth", calls->bus_bandwidth);
    return json;
}

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    cJSON *collectives = sd_json_add_list(json, "collectives");
    SD_EACH (calls, &summary->collectives)
        add_calls(collectives, calls);
    cJSON *groups = sd_json_add_list(json, "call_groups");
    SD_EACH (calls, &summary->call_groups) {
        cJSON *item = add_calls(groups, calls);
        sd_json_add_integer(item, "call_bytes", calls->call_bytes);
        sd_json_add_text(item, "communicator", calls->communicator);
        sd_json_add_integer(item, "group_size", unknown_if_zero(calls->group_size));
        sd_json_add_integer(item, "channels", unknown_if_zero(calls->channels));
        sd_json_add_text(item, "algorithm", calls->algorithm);
        sd_json_add_text(item, "protocol", calls->protocol);
    }
    cJSON *stragglers = sd_json_add_list(json, "stragglers");
    SD_EACH (straggler, &summary->stragglers) {
        cJSON *item = sd_json_add_object(stragglers, NULL);
        sd_json_add_integer(item, "rank", straggler->rank);
        sd_json_add_integer(item, "wait_ns", straggler->wait_ns);
        sd_json_add_integer(item, "late_calls", straggler->late_calls);
    }
    sd_json_add_integer(json, "late_rank",
                        summary->has_late_rank ? summary->stragglers.at[0].rank : SD_UNKNOWN);
    add_logged_calls(json, &summary->log.logged_calls);
}

static void put_method(struct sd_grid *grid, const struct sd_collective *group)
{
    if (!group->algorithm)
        sd_put(grid, NULL);
    else
        sd_putf(grid, "%s%s%s", group->algorithm, group->protocol ? "/" : "",
                group->protocol ? group->protocol : "");
}

static void put_calls(struct sd_grid *grid, const struct sd_summary *summary,
                      const struct sd_collective *calls)
{
    int64_t copied = calls->path_calls[SD_PATH_COPY_ENGINE];
    sd_put(grid, sd_count(sd_per_rank_step(summary, calls->calls)).text);
    sd_put(grid, copied ? sd_count(sd_per_rank_step(summary, copied)).text : NULL);
    sd_put(grid, sd_count(sd_per_rank_step(summary, calls->ctas)).text);
    sd_put(grid, sd_time(sd_per_rank_step(summary, calls->time_ns)).text);
}

static void show_collectives(struct sd_document *document, const struct sd_summary *summary)
{
    sd_say(document, SD_BLOCK_HEADING, "Collectives %s", sd_basis_of(summary));
    struct sd_grid *grid = sd_add_grid(
        document, "op|>size|>calls|>on copy engines|>CTAs|>time|>waiting|>bus GB/s|algo/proto");
    bool copied = false;
    SD_EACH (op, &summary->collectives) {
        size_t groups = 0;
        const struct sd_collective *only = NULL;
        SD_EACH (group, &summary->call_groups)
            if (group->op == op->op)
                groups++, only = group;
        sd_put(grid, sd_op_name(op->op));
        sd_put(grid, groups == 1               ? sd_size(sd_real(only->call_bytes)).text
                     : op->bytes == SD_UNKNOWN ? NULL
                                               : "mixed");
        put_calls(grid, summary, op);
        sd_put(grid, sd_time(sd_per_rank_step(summary, op->wait_ns)).text);
        sd_put(grid, sd_scaled(op->bus_bandwidth, (struct sd_scale){1e9, "", 2}).text);
        put_method(grid, groups == 1 ? only : op);
        copied |= op->path_calls[SD_PATH_COPY_ENGINE] > 0;
    }
    if (copied)
        sd_say(
            document, SD_BLOCK_NOTE,
            "A call on copy engines is timed from its first copy, so its real time may be longer.");
    if (summary->call_groups.len <= summary->collectives.len)
        return;
    grid = sd_add_grid(document, "longest calls|>size|>ranks|>calls|>on copy engines|>CTAs|>time|"
                                 "algo/proto|>channels");
    for (size_t i = 0; i < SD_MIN(summary->call_groups.len, SD_MOST_SHOWN_ROWS); i++) {
        const struct sd_collective *group = &summary->call_groups.at[i];
        sd_put(grid, sd_op_name(group->op));
        sd_put(grid, sd_size(sd_real(group->call_bytes)).text);
        sd_put(grid, group->group_size ? sd_count((double)group->group_size).text : NULL);
        put_calls(grid, summary, group);
        put_method(grid, group);
        sd_put(grid, group->channels ? sd_count((double)group->channels).text : NULL);
    }
}

static void show_logged_calls(struct sd_document *document, const struct sd_logged_calls *logged)
{
    struct sd_grid *grid = NULL;
    for (enum sd_op op = 0; op < SD_OPS; op++) {
        if (!logged->calls[op][SD_PATH_SM] && !logged->calls[op][SD_PATH_COPY_ENGINE])
            continue;
        if (!grid)
            grid = sd_add_grid(document, "calls logged by NCCL|>as kernels|>on copy engines");
        sd_put(grid, sd_op_name(op));
        for (int path = 0; path < SD_PATHS; path++)
            sd_put(grid, sd_count((double)logged->calls[op][path]).text);
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (summary->collectives.len)
        show_collectives(document, summary);
    else
        show_logged_calls(document, &summary->log.logged_calls);
}

const struct sd_section sd_collectives_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
};
