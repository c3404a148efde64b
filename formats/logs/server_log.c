/*
 * The log of a server that a sweep put under load. The load's output is the run's result, so this
 * log gives only counted lines and what NCCL said, even if some of its lines look like steps.
 */
#include "formats/model/server_log.h"
#include "formats/reader.h"

extern const struct sd_reader sd_text_log_reader;

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, SD_SERVER_LOG_HEADING) ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_server_log(struct sd_input *input, const struct sd_read_options *options,
                           struct sd_source *source, struct sd_error *err)
{
    struct sd_source whole = {0};
    struct sd_read_options counting = {.counted = options->counted};
    int rc = sd_text_log_reader.read(input, &counting, &whole, err);
    struct sd_log empty = source->log;
    source->log.counts = whole.log.counts;
    whole.log.counts = empty.counts;
    source->log.logged_calls = whole.log.logged_calls;
    whole.log.logged_calls = empty.logged_calls;
    source->log.has_nccl_lines = whole.log.has_nccl_lines;
    source->log.hours = whole.log.hours_from_steps ? 0 : whole.log.hours;
    sd_source_free(&whole);
    return rc;
}

const struct sd_reader sd_server_log_reader = {"server_log", probe, read_server_log};
