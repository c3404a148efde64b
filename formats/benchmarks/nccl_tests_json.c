/* What nccl-tests writes with -J. It also holds the job's whole environment, which is not read. */
#include <math.h>

#include "formats/benchmarks/collective_rows.h"
#include "formats/io/json/documents.h"
#include "formats/reader.h"

struct reading {
    struct sd_source *source;
    sd_collective_rows rows;
    int64_t documents;
};

/* What all rows of a document share. Its `devices` has an entry for each process. */
static struct sd_collective_row take_heading(struct reading *reading, struct sd_json_value document)
{
    struct sd_collective_row row = {.table = reading->documents++};
    struct sd_members arguments = sd_members_of(sd_member(document, "args"));
    char *program = sd_next_member(&arguments) ? sd_json_dup(arguments.value) : NULL;
    if (program && sd_ends_with(program, "_mpi"))
        program[strlen(program) - strlen("_mpi")] = '\0';
    sd_copy_label(row.test, sd_slice_of(program ? basename(program) : ""));
    free(program);
    struct sd_json_value config = sd_member(document, "config");
    double each = fmax(1, sd_member_number(config, "nthreads") * sd_member_number(config, "ngpus"));
    for (struct sd_members all = sd_members_of(sd_member(config, "devices"));
         sd_next_member(&all);) {
        char *gpu = sd_json_dup(sd_member(all.value, "device_info"));
        sd_fact_add(&reading->source->facts, SD_FACT_GPU, gpu);
        free(gpu);
        row.ranks += (int64_t)fmin(each, 1e6);
    }
    return row;
}

static void take_document(void *context, struct sd_json_value document)
{
    struct reading *reading = context;
    struct sd_collective_row heading = take_heading(reading, document);
    struct sd_members results = sd_members_of(sd_member(document, "results"));
    while (sd_next_member(&results)) {
        struct sd_json_value result = results.value, timing = sd_member(result, "out_of_place");
        struct sd_json_value time = sd_member(timing, "time");
        struct sd_collective_row row = heading;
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
        sd_push(&reading->rows, row);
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
    struct reading reading = {source};
    int rc = sd_read_documents(input, take_document, &reading, err);
    sd_add_collective_cells(source, &reading.rows);
    sd_vec_free(&reading.rows);
    return rc;
}

const struct sd_reader sd_nccl_tests_json_reader = {"nccl_tests", probe, read_results};
