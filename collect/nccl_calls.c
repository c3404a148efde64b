#include "collect/nccl_calls.h"

#include <string.h>

#include "collect/activity.h"
#include "collect/cuda_calls.h"
#include "collect/facts.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "formats/wire/range_names.h"

enum range {
    NO_RANGE,
    CALL_RANGE,
    GROUP_START_RANGE,
    GROUP_END_RANGE,
    SIMULATION_RANGE, /* ends a group without running it */
};

static _Atomic uint64_t groups;
static atomic_bool has_ranges;

static _Thread_local struct {
    enum range range;
    int inner_ranges;
    int group_depth; /* of ncclGroupStart */
    uint64_t group;
    int64_t span_begin, launch_begin;
    struct sd_call_event call; /* of the range */
    CUgraph graph;             /* that the group is captured into */
    uint32_t first_node;
} own;

bool sd_nccl_calls_are_wanted(void)
{
    return sd_activity_is_on() || own.graph;
}

static void emit_call(struct sd_call_event call, Sd__Pb__Call__Stage stage)
{
    call.stage = (uint8_t)stage;
    if (sd_nccl_calls_are_wanted())
        sd_emit((struct sd_event){SD_EVENT_CALL, .call = call});
}

static void emit_span(uint64_t group, int64_t begin)
{
    if (!sd_nccl_calls_are_wanted())
        return;
    int64_t end = sd_now();
    struct sd_span_event span = {group, end, begin ? end - begin : -1, sd_cupti_thread()};
    if (own.graph) {
        span.graph = sd_activity_graph_id(own.graph);
        if (!span.graph)
            return;
        span.first_node = own.first_node;
        span.nodes = sd_graph_nodes(own.graph) - own.first_node;
    }
    sd_emit((struct sd_event){SD_EVENT_SPAN, .span = span});
}

static void end_group(void)
{
    if (own.group)
        emit_span(own.group, own.span_begin);
    own.group = 0;
    own.graph = NULL;
}

static void begin_call(const char *function, const void *payload, size_t payload_size)
{
    struct {
        uint64_t communicator;
        int64_t bytes;
    } arguments = {0, -1};
    /* Before 2.25 the payload had no communicator. The shortest one since then has both. */
    if (sd_nccl_version() >= 22500 && payload_size >= sizeof arguments)
        memcpy(&arguments, payload, sizeof arguments);
    /* ncclSignal and ncclWaitSignal move no data, and have peers in that place. */
    if (strcmp(function, "Signal") == 0 || strcmp(function, "WaitSignal") == 0)
        arguments.bytes = 0;
    if (!own.group)
        own.group = ++groups;
    own.call = (struct sd_call_event){own.group, arguments.communicator, arguments.bytes, function,
                                      .rank = -1};
    has_ranges = true;
}

void sd_nccl_push(const char *name, const void *payload, size_t payload_size)
{
    if (own.range != NO_RANGE) {
        own.inner_ranges++;
        return;
    }
    if (!name || strncmp(name, "nccl", strlen("nccl")) != 0)
        return;
    name += strlen("nccl");
    const char *function = sd_nccl_function(name);
    own.range = function                                ? CALL_RANGE
                : strcmp(name, "GroupStart") == 0       ? GROUP_START_RANGE
                : strcmp(name, "GroupEnd") == 0         ? GROUP_END_RANGE
                : strcmp(name, "GroupSimulateEnd") == 0 ? SIMULATION_RANGE
                                                        : NO_RANGE;
    if (function)
        begin_call(function, payload, payload_size);
    own.span_begin = sd_now();
}

void sd_nccl_pop(void)
{
    if (own.inner_ranges) {
        own.inner_ranges--;
        return;
    }
    if (own.range == CALL_RANGE)
        emit_call(own.call, SD__PB__CALL__STAGE__ISSUED);
    own.group_depth += own.range == GROUP_START_RANGE;
    own.group_depth -=
        (own.range == GROUP_END_RANGE || own.range == SIMULATION_RANGE) && own.group_depth > 0;
    if (own.range != NO_RANGE && own.group_depth == 0)
        end_group();
    own.range = NO_RANGE;
}

bool sd_nccl_has_ranges(void)
{
    return has_ranges;
}

bool sd_nccl_is_simulating(void)
{
    return own.range == SIMULATION_RANGE;
}

uint64_t sd_nccl_group(void)
{
    return own.group;
}

uint64_t sd_nccl_group_begin(void)
{
    if (own.range != NO_RANGE || own.group_depth)
        return 0;
    own.span_begin = sd_now();
    return own.group = ++groups;
}

void sd_nccl_group_end(void)
{
    end_group();
}

void sd_nccl_issue(struct sd_call_event call, const CUstream *captured)
{
    if (captured && !own.graph) {
        own.graph = sd_capturing_graph(*captured);
        own.first_node = own.graph ? sd_graph_nodes(own.graph) : 0;
    }
    if (own.range == CALL_RANGE) {
        own.call.communicator = call.communicator;
        own.call.rank = call.rank;
        own.call.bytes = own.call.bytes < 0 ? call.bytes : own.call.bytes;
    } else if (own.group) {
        call.group = own.group;
        emit_call(call, SD__PB__CALL__STAGE__ISSUED);
    }
}

void sd_nccl_plan(struct sd_call_event plan)
{
    if (plan.group)
        emit_call(plan, plan.stage);
}

void sd_nccl_launched(struct sd_call_event plan, bool is_first_of_kernel)
{
    static _Thread_local uint64_t group;
    if (has_ranges) {
        plan.group = own.group;
    } else {
        if (is_first_of_kernel) {
            group = ++groups;
            emit_span(group, 0);
        }
        plan.group = group;
        emit_call(plan, SD__PB__CALL__STAGE__ISSUED);
    }
    sd_nccl_plan(plan);
}

void sd_nccl_launch_begin(void)
{
    own.launch_begin = sd_now();
}

void sd_nccl_launch_end(uint64_t group)
{
    if (group && group != own.group)
        emit_span(group, own.launch_begin);
}
