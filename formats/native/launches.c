/*
 * When was work launched? Recording every launch would slow the job, so most are missing. But
 * correlation ids rise with each call of CUDA, and the collector makes a recorded call on each
 * side of every step mark, so an id lies between two known times with no mark between them.
 */
#include "formats/native/recording.h"

enum {
    MOST_GAPS_SEARCHED = 64
};

static int by_correlation(const void *a, const void *b)
{
    const struct sd_recorded_launch *x = a, *y = b;
    return x->correlation != y->correlation ? SD_ORDER(x->correlation, y->correlation)
                                            : SD_ORDER(x->time, y->time);
}

/* The first launch with this id or a higher one. Work comes nearly in order, so try `hint`. */
static size_t launch_from(const struct sd_recording *recording, int64_t correlation, size_t hint)
{
    const struct sd_recorded_launch *launches = recording->launches.at;
    size_t low = 0, high = recording->launches.len;
    if (hint == 0 || launches[hint - 1].correlation < correlation) {
        low = hint;
        for (size_t reach = 1; low + reach <= high; reach *= 2) {
            if (launches[low + reach - 1].correlation >= correlation) {
                high = low + reach - 1;
                break;
            }
            low += reach;
        }
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (launches[middle].correlation < correlation)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The times between which a call was made, given the first launch that is not before it. */
static struct sd_gap bounds_before(const struct sd_recording *recording, size_t next)
{
    const struct sd_recorded_launch *launches = recording->launches.at;
    int64_t earliest = next ? launches[next - 1].time : 0;
    int64_t latest = next < recording->launches.len ? launches[next].time : SD_LATEST_TIME;
    return (struct sd_gap){earliest, SD_MAX(earliest, latest)};
}

static void add_gaps_for_untimed(struct sd_recording *recording)
{
    SD_EACH (correlation, &recording->untimed) {
        if (*correlation == SD_UNKNOWN) {
            recording->out_of_range++;
            continue;
        }
        struct sd_gap bounds = bounds_before(recording, launch_from(recording, *correlation, 0));
        sd_push(&recording->gaps,
                (struct sd_gap_event){bounds.begin, bounds.end, 1, SD__PB__GAP__CAUSE__DROPPED});
    }
}

/* Whether tracing stopped, and began again before this time. */
static bool has_resumed(const struct sd_recording *recording, int64_t time)
{
    for (size_t i = 0; i < SD_MIN(recording->gaps.len, MOST_GAPS_SEARCHED); i++) {
        const struct sd_gap_event *gap = &recording->gaps.at[i];
        if (gap->cause != SD__PB__GAP__CAUSE__DROPPED && gap->end <= time)
            return true;
    }
    return false;
}

/*
 * Every launch of a graph is recorded, so a graph's work must match exactly one launch. Before
 * 13.1 Update 1, CUPTI can give graphs wrong correlation ids once tracing has been restarted.
 */
static bool is_misnumbered(const struct sd_recording *recording, size_t work, size_t next)
{
    if (!sd_shape_of(recording, work)->graph || !recording->is_whole)
        return false;
    size_t matches = 0;
    while (matches < 2 && next + matches < recording->launches.len &&
           recording->launches.at[next + matches].correlation ==
               recording->origins.at[work].correlation)
        matches++;
    return matches != 1 && has_resumed(recording, recording->work.at[work].start);
}

void sd_recording_find_launches(struct sd_recording *recording)
{
    sd_sort(&recording->launches, by_correlation);
    size_t next = 0;
    for (size_t i = 0; i < recording->work.len; i++) {
        struct sd_work *work = &recording->work.at[i];
        struct sd_work_origin *origin = &recording->origins.at[i];
        work->launched = work->start;
        if (origin->correlation == SD_UNKNOWN)
            continue;
        next = launch_from(recording, origin->correlation, next);
        if (recording->gaps.len && is_misnumbered(recording, i, next)) {
            recording->misnumbered++;
        } else if (next < recording->launches.len &&
                   recording->launches.at[next].correlation == origin->correlation) {
            work->launched = recording->launches.at[next].time;
            origin->thread = recording->launches.at[next].thread;
        } else {
            /* The latest that it can have been, which is close whenever the GPU was waiting. */
            struct sd_gap bounds = bounds_before(recording, next);
            work->launched = SD_MAX(bounds.begin, SD_MIN(work->start, bounds.end));
        }
    }
    add_gaps_for_untimed(recording);
}

static int by_place_in_window_gap(const void *time, const void *element)
{
    const struct sd_gap_event *gap = element;
    if (gap->cause != SD__PB__GAP__CAUSE__OUTSIDE_WINDOW)
        return SD_ORDER((int)SD__PB__GAP__CAUSE__OUTSIDE_WINDOW, (int)gap->cause);
    int64_t at = *(const int64_t *)time;
    return at <= gap->begin ? -1 : at >= gap->end;
}

void sd_recording_drop_work_outside_window(struct sd_recording *recording)
{
    if (!recording->gaps.len)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < recording->work.len; i++) {
        if (bsearch(&recording->work.at[i].launched, recording->gaps.at, recording->gaps.len,
                    sizeof *recording->gaps.at, by_place_in_window_gap))
            continue;
        recording->work.at[kept] = recording->work.at[i];
        recording->origins.at[kept++] = recording->origins.at[i];
    }
    recording->work.len = recording->origins.len = kept;
}
