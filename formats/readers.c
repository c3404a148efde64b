#include "formats/reader.h"

#include "formats/io/text/lines.h"

/* Of equal bids, the earlier row wins. */
/* clang-format off */
#define READERS(ROW) \
    ROW(manifest) ROW(marks) ROW(recording) ROW(digest) \
    ROW(export) ROW(xplane) ROW(nsys) ROW(nsys_report) ROW(json_trace) \
    ROW(tfevents) ROW(wandb) ROW(golden) ROW(nccl_tests_json) ROW(serving) ROW(decode_bench) \
    ROW(json_array) ROW(step_table) ROW(text_log)
/* clang-format on */

#define DECLARE(name) extern const struct sd_reader sd_##name##_reader;
#define ADDRESS(name) &sd_##name##_reader,

READERS(DECLARE)
static const struct sd_reader *const readers[] = {READERS(ADDRESS) NULL};

static const struct sd_reader *highest_bidder(struct sd_slice head)
{
    const struct sd_reader *best = NULL;
    int best_bid = SD_BID_NONE;
    for (size_t i = 0; readers[i] && best_bid < SD_BID_CERTAIN; i++) {
        int bid = readers[i]->probe(head);
        if (bid > best_bid) {
            best = readers[i];
            best_bid = bid;
        }
    }
    return best;
}

int sd_read_input(struct sd_input *input, const struct sd_read_options *options,
                  struct sd_source *source, struct sd_error *err)
{
    struct sd_slice head = sd_input_head(input);
    if (head.len == 0 && sd_input_is_cut(input))
        return sd_fail(err, "the gzip stream is cut or damaged before its first byte");
    const struct sd_reader *reader = head.len ? highest_bidder(head) : NULL;
    if (!reader) {
        sd_error_set(err, "%s%s",
                     head.len ? "not a recording, trace or log that stepdiff reads"
                              : "the file is empty",
                     sd_hint_for_nuls(head));
        return SD_FOREIGN;
    }
    source->format = reader->name;
    return reader->read(input, options, source, err);
}

int sd_read_path(const char *path, const struct sd_read_options *options, struct sd_source *source,
                 struct sd_error *err)
{
    int rc = -1;
    struct sd_input *input = sd_input_open(path, err);
    if (input) {
        rc = sd_read_input(input, options, source, err);
        sd_input_close(input);
    }
    if (rc < 0)
        sd_error_prefix(err, "%s", path);
    return rc;
}
