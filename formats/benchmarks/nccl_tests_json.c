/* What nccl-tests writes with -J. It also holds the job's whole environment, which is not read. */
#include <math.h>

#include "formats/benchmarks/collective_rows.h"
#include "formats/io/json/documents.h"
#include "formats/reader.h"

static void take_document(void *context, struct sd_json_value document)
{
    sd_collective_rows *rows = context;
    struct sd_members results = sd_members_of(sd_member(document, "results"));
    while (sd_next_member(&results)) {
        struct sd_json_value result = results.value, timing = sd_member(result, "out_of_place");
        struct sd_json_value time = sd_member(timing, "time");
        struct sd_collective_row row = {0};
        double size = sd_member_number(result, "size");
        if (!(size >= 0 && size < 1e18))
            continue;
        row.size = (int64_t)size;
        sd_json_number(time.kind ? time : sd_member(timing, "cpu_time"), false, &row.us);
        sd_json_number(sd_member(timing, "bus_bw"), false, &row.bandwidth);
        sd_copy_label(row.type, sd_member(result, "type").text);
        sd_copy_label(row.redop, sd_member(result, "redop").text);
        row.is_wrong = sd_member_number(timing, "nwrong") > 0 ||
                       sd_member_number(sd_member(result, "in_place"), "nwrong") > 0;
        sd_push(rows, row);
    }
}

static int probe(struct sd_slice head)
{
    return sd_json_head_has(head, "{", "\"nccl_version\"") &&
                   (sd_json_head_has(head, "{", "\"out_of_place\"") ||
                    sd_json_head_has(head, "{", "\"warmup_iters\""))
               ? SD_BID_CERTAIN
               : SD_BID_NONE;
}

static int read_results(struct sd_input *input, const struct sd_read_options *options,
                        struct sd_source *source, struct sd_error *err)
{
    (void)options;
    sd_collective_rows rows = {0};
    int rc = sd_read_documents(input, take_document, &rows, err);
    sd_add_collective_cells(source, &rows, 0);
    sd_vec_free(&rows);
    return rc;
}

const struct sd_reader sd_nccl_tests_json_reader = {"nccl_tests", probe, read_results};
