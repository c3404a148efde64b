/* The JSON of vLLM's and SGLang's benchmarks: one record for each load that was tried. */
#include <math.h>

#include "formats/benchmarks/loads.h"
#include "formats/io/json/documents.h"
#include "formats/reader.h"

struct reading {
    struct sd_source *source;
    sd_loads loads;
};

static void take_model(struct sd_source *source, struct sd_json_value name)
{
    char *model = sd_json_dup(name);
    sd_fact_add(&source->facts, SD_FACT_MODEL, model);
    free(model);
}

static void take_record(void *context, struct sd_json_value record)
{
    struct reading *reading = context;
    struct sd_members members = sd_members_of(record);
    if (record.kind == SD_JSON_ARRAY) {
        while (sd_next_member(&members))
            if (members.value.kind == SD_JSON_OBJECT)
                take_record(context, members.value);
        return;
    }
    sd_append(&reading->loads);
    struct sd_number value, errors = {0};
    while (sd_next_member(&members)) {
        if (members.value.kind < SD_JSON_OBJECT)
            sd_load_add(&reading->loads, members.key,
                        sd_json_number(members.value, false, &value) ? value
                                                                     : (struct sd_number){NAN});
        if (sd_slice_is(members.key, "errors"))
            for (struct sd_members items = sd_members_of(members.value); sd_next_member(&items);)
                errors.value += items.value.kind != SD_JSON_WORD && items.value.text.len;
        else if (sd_slice_is(members.key, "model_id"))
            take_model(reading->source, members.value);
        else if (sd_slice_is(members.key, "server_info"))
            take_model(reading->source, sd_member(members.value, "model_path"));
    }
    if (errors.value)
        sd_load_add(&reading->loads, sd_slice_of("failed"), errors);
}

static int probe(struct sd_slice head)
{
    /* SGLang's server_info comes before the results, and can fill the whole head. */
    static const char *const signs[][2] = {
        {"\"mean_ttft_ms\"", ""},
        {"\"total_input_tokens\"", "\"output_throughput\""},
        {"\"total_input_tokens\"", "\"request_throughput\""},
        {"\"server_info\"", "\"max_concurrency\""},
        {"\"total_num_tokens\"", "\"requests_per_second\""}, /* vllm bench throughput */
        {"\"avg_latency\"", "\"latencies\""},                /* vllm bench latency */
        {"\"input_len\"", "\"overall_throughput\""},         /* SGLang's one-batch benchmarks */
    };
    for (size_t i = 0; i < SD_COUNT(signs); i++)
        if (sd_json_head_has(head, "{[", signs[i][0]) && sd_json_head_has(head, "{[", signs[i][1]))
            return SD_BID_CERTAIN;
    return SD_BID_NONE;
}

static int read_results(struct sd_input *input, const struct sd_read_options *options,
                        struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct reading reading = {source};
    int rc = sd_read_documents(input, take_record, &reading, err);
    sd_add_serving_cells(source, &reading.loads);
    return rc;
}

const struct sd_reader sd_serving_reader = {"bench_serving", probe, read_results};
