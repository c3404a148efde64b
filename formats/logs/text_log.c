/* The reader of last resort: any text, scanned for the lines of every known format. */
#include "formats/io/text/lines.h"
#include "formats/logs/pattern.h"
#include "formats/logs/scan.h"

static int probe(struct sd_slice head)
{
    struct sd_text text = sd_head_text(head);
    free(text.at);
    if (!text.len)
        return SD_BID_NONE;
    return sd_scan_recognises(head) ? SD_BID_LIKELY + 10 : SD_BID_FALLBACK;
}

static int scan_lines(struct sd_input *input, struct sd_scan *scan, struct sd_pattern *pattern,
                      struct sd_error *err)
{
    struct sd_lines *lines = sd_lines_open(input);
    struct sd_slice line;
    int rc;
    while ((rc = sd_lines_next(lines, &line, err)) > 0) {
        scan->is_unfinished = sd_lines_unfinished(lines);
        sd_scan_line(scan, line);
        if (pattern && (rc = sd_pattern_take(pattern, scan, line, err)) < 0)
            break;
    }
    sd_lines_close(lines);
    return rc;
}

static int check_content(const struct sd_scan *scan, const struct sd_pattern *pattern,
                         struct sd_error *err)
{
    char *advice = sd_log_advice(&scan->book.source->log);
    int rc = SD_FOREIGN;
    if (pattern && !sd_pattern_has_matched(pattern))
        sd_error_set(err, "no line matches --pattern");
    else if (!scan->has_content && !scan->book.options->counted.len)
        sd_error_set(err, "not a recording, trace or log that stepdiff knows; %s", advice);
    else
        rc = 0;
    free(advice);
    return rc;
}

static int read_text_log(struct sd_input *input, const struct sd_read_options *options,
                         struct sd_source *source, struct sd_error *err)
{
    struct sd_pattern *pattern = options->pattern ? sd_pattern_new(options, err) : NULL;
    if (options->pattern && !pattern)
        return -1;
    struct sd_scan scan;
    sd_scan_open(&scan, source, options);
    if (pattern)
        sd_pattern_begin(pattern, &scan);
    int rc = scan_lines(input, &scan, pattern, err);
    sd_scan_finish(&scan);
    if (rc == 0)
        rc = check_content(&scan, pattern, err);
    if (pattern || !scan.format)
        scan.format = pattern ? "pattern" : scan.fallback_format;
    source->format = scan.format ? scan.format : source->log.has_nccl_lines ? "nccl_debug" : "text";
    rc = sd_logbook_close(&scan.book, rc, input, err);
    sd_pattern_free(pattern);
    return rc;
}

const struct sd_reader sd_text_log_reader = {"text", probe, read_text_log};
