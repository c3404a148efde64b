#include "formats/reader.h"

#include "formats/io/text/lines.h"

static const int64_t LARGEST_COPY = INT64_C(8) << 30;

/* Of equal bids, the earlier row wins. */
/* clang-format off */
#define READERS(ROW) \
    ROW(manifest) ROW(marks) ROW(server_log) ROW(recording) ROW(digest) \
    ROW(export) ROW(xplane) ROW(nsys) ROW(nsys_report) ROW(json_trace) \
    ROW(tfevents) ROW(wandb) TEXT_READERS(ROW)
/* These give way to --pattern. */
#define TEXT_READERS(ROW) \
    ROW(golden) ROW(nccl_tests_json) ROW(serving) ROW(aiperf) ROW(aiperf_csv) ROW(decode_bench) \
    ROW(download) ROW(json_array) ROW(step_table) ROW(text_log)
/* clang-format on */

#define DECLARE(name) extern const struct sd_reader sd_##name##_reader;
#define ADDRESS(name) &sd_##name##_reader,

READERS(DECLARE)
static const struct sd_reader *const readers[] = {READERS(ADDRESS) NULL};

static const struct sd_reader *highest_bidder(struct sd_slice head, int *best_bid)
{
    const struct sd_reader *best = NULL;
    *best_bid = SD_BID_NONE;
    for (size_t i = 0; readers[i] && *best_bid < SD_BID_CERTAIN; i++) {
        int bid = readers[i]->probe(head);
        if (bid > *best_bid) {
            best = readers[i];
            *best_bid = bid;
        }
    }
    return best;
}

/* nvidia-smi's table may lie beside a log, and still gives its memory and clocks. */
static bool gives_way(const struct sd_reader *reader, struct sd_slice head)
{
    static const struct sd_reader *const text_readers[] = {TEXT_READERS(ADDRESS)};
    for (size_t i = 0; i < SD_COUNT(text_readers); i++)
        if (reader == text_readers[i])
            return !sd_slice_find(head, "memory.used") && !sd_slice_find(head, "clocks.current.sm");
    return false;
}

static int read_with(const struct sd_reader *reader, const char *path,
                     const struct sd_read_options *options, struct sd_source *source,
                     struct sd_error *err)
{
    struct sd_sink *sink = source->sink;
    sd_source_free(source);
    *source = (struct sd_source){.format = reader->name, .sink = sink};
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return -1;
    int rc = reader->read(input, options, source, err);
    sd_input_close(input);
    return rc;
}

/* An object that fills the head may be a trace with much metadata, or a log's first record. */
static int read_long_first_line(struct sd_input *input, const struct sd_read_options *options,
                                struct sd_source *source, struct sd_error *err)
{
    const char *path = sd_input_as_file(input, LARGEST_COPY, err);
    int rc = path ? read_with(&sd_json_trace_reader, path, options, source, err) : -1;
    struct sd_error as_log;
    if (rc == SD_FOREIGN && read_with(&sd_text_log_reader, path, options, source, &as_log) == 0 &&
        source->log.series.len)
        return 0;
    return rc;
}

int sd_read_input(struct sd_input *input, const struct sd_read_options *options,
                  struct sd_source *source, struct sd_error *err)
{
    struct sd_slice head = sd_input_head(input);
    if (head.len == 0 && sd_input_is_cut(input))
        return sd_fail(err, "the gzip stream is cut or damaged before its first byte");
    int bid = SD_BID_NONE;
    const struct sd_reader *reader = head.len ? highest_bidder(head, &bid) : NULL;
    if (!reader) {
        sd_error_set(err, "%s%s",
                     head.len ? "not a recording, trace or log that stepdiff reads"
                              : "the file is empty",
                     sd_hint_for_nuls(head));
        return SD_FOREIGN;
    }
    if (reader == &sd_json_trace_reader && bid < SD_BID_LIKELY && !memchr(head.at, '\n', head.len))
        return read_long_first_line(input, options, source, err);
    if (options->pattern && gives_way(reader, head))
        reader = &sd_text_log_reader;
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
