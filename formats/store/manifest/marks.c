#include "formats/store/manifest/marks.h"

#include "formats/base/words.h"
#include "formats/io/text/lines.h"
#include "formats/io/text/number.h"
#include "formats/reader.h"

#define MAGIC "stepdiff-marks "

enum {
    VERSION = 1,
    NS_PER_SECOND = 1000000000,
    /* Lines closer than this left a buffer together, and say nothing of when their steps ended. */
    BURST_NS = 100000,
};

struct arrival {
    int64_t step;
    int64_t at;
};

typedef SD_VEC(struct arrival) arrivals;

void sd_marks_add_heading(struct sd_text *text, const char *host)
{
    sd_text_printf(text, MAGIC "%d %s\n", VERSION, host);
}

void sd_marks_add_line(struct sd_text *text, int64_t step, int64_t arrived)
{
    sd_text_printf(text, "%lld %lld.%09lld\n", (long long)step,
                   (long long)(arrived / NS_PER_SECOND), (long long)(arrived % NS_PER_SECOND));
}

static int take_heading(struct sd_slice line, struct sd_track *track, struct sd_error *err)
{
    int64_t version;
    if (!sd_take(&line, MAGIC) || !sd_take_digits(&line, &version))
        return sd_fail(err, "line 1: the heading has no version");
    if (version != VERSION)
        return sd_fail(err, "the marks have version %lld and this stepdiff reads up to %d; upgrade",
                       (long long)version, VERSION);
    track->identity.process = sd_slice_dup(sd_slice_trim(line));
    return 0;
}

static bool take_arrival(struct sd_slice line, struct arrival *arrival)
{
    int64_t seconds;
    int64_t ns;
    line = sd_slice_trim(line);
    if (!sd_take_digits(&line, &arrival->step) || !sd_take(&line, " ") ||
        !sd_take_digits(&line, &seconds) || !sd_take(&line, ".") || line.len != 9 ||
        !sd_take_digits(&line, &ns) || line.len || seconds >= SD_LATEST_TIME / NS_PER_SECOND)
        return false;
    arrival->at = seconds * NS_PER_SECOND + ns;
    return true;
}

static int take_lines(struct sd_lines *lines, struct sd_track *track, arrivals *found,
                      struct sd_error *err)
{
    struct sd_slice line;
    int rc = sd_lines_next(lines, &line, err);
    if (rc <= 0 || take_heading(line, track, err) < 0)
        return rc ? -1 : sd_fail(err, "the heading is missing");
    while ((rc = sd_lines_next(lines, &line, err)) > 0) {
        struct arrival arrival;
        if (take_arrival(line, &arrival))
            sd_push(found, arrival);
        else if (sd_slice_trim(line).len && !sd_lines_unfinished(lines))
            return sd_fail(err, "line %lld: not a step and a time",
                           (long long)sd_lines_number(lines));
    }
    return rc;
}

static bool in_burst(const arrivals *found, size_t i)
{
    return (i > 0 && found->at[i].at - found->at[i - 1].at < BURST_NS) ||
           (i + 1 < found->len && found->at[i + 1].at - found->at[i].at < BURST_NS);
}

/* A step lasts from the line of the one before it to its own. */
static void mark_steps(const arrivals *found, struct sd_track *track, sd_warnings *warnings)
{
    size_t held_back = 0;
    for (size_t i = 1; i < found->len; i++) {
        const struct arrival *before = &found->at[i - 1];
        const struct arrival *own = &found->at[i];
        if (in_burst(found, i - 1) || in_burst(found, i))
            held_back++;
        else if (own->step == before->step + 1)
            sd_push(&track->steps, (struct sd_step_mark){own->step, before->at, own->at});
    }
    if (held_back)
        sd_warn(warnings, SD_WARN_OUTPUT_BUFFERED,
                "the lines of %zu step%s arrived in bursts, so they mark no GPU work; let the job "
                "flush each line",
                held_back, sd_plural((long long)held_back));
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, MAGIC) ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_marks(struct sd_input *input, const struct sd_read_options *options,
                      struct sd_source *source, struct sd_error *err)
{
    (void)options;
    arrivals found = {0};
    struct sd_track *track = sd_source_add_track(source);
    struct sd_lines *lines = sd_lines_open(input);
    int rc = take_lines(lines, track, &found, err);
    if (rc == 0)
        mark_steps(&found, track, &source->warnings);
    sd_lines_close(lines);
    sd_vec_free(&found);
    return rc;
}

const struct sd_reader sd_marks_reader = {"marks", probe, read_marks};
