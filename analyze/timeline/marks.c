#include "analyze/timeline/marks.h"

static int by_begin(const void *left, const void *right)
{
    const struct sd_step_mark *a = left, *b = right;
    return a->begin != b->begin ? SD_ORDER(a->begin, b->begin) : SD_ORDER(a->number, b->number);
}

void sd_order_marks(struct sd_track *track)
{
    sd_sort(&track->steps, by_begin);
    size_t kept = 0;
    SD_EACH (mark, &track->steps) {
        struct sd_step_mark *previous = kept ? &track->steps.at[kept - 1] : NULL;
        if (previous && previous->number == mark->number && mark->begin <= previous->end)
            previous->end = SD_MAX(previous->end, mark->end);
        else
            track->steps.at[kept++] = *mark;
    }
    track->steps.len = kept;
}

size_t sd_marks_begun_by(const struct sd_track *track, int64_t time)
{
    return SD_COUNT_WHILE(mark, &track->steps, mark->begin <= time);
}

/*
 * A step ends before its line is logged or, on a rank other than the one that logs, a moment after.
 * Returns how far the log's number is ahead, or SD_UNKNOWN if the step ends in no logged one.
 */
static int64_t lead_of(const struct sd_track *logged, const struct sd_step_mark *mark)
{
    const int64_t longest_moment_ns = 5000000;
    int64_t moment = SD_MIN((mark->end - mark->begin) / 20, longest_moment_ns);
    uint32_t step = sd_step_at(logged, mark->end - moment, SD_NO_STEP);
    return step ? logged->steps.at[step - 1].number - mark->number : SD_UNKNOWN;
}

/* The lead of the log's numbers that most steps agree on, by a majority vote; or SD_UNKNOWN. */
static int64_t common_lead(const struct sd_track *track, const struct sd_track *logged)
{
    int64_t candidate = SD_UNKNOWN;
    size_t margin = 0, votes = 0, voters = 0;
    SD_EACH (mark, &track->steps) {
        int64_t lead = lead_of(logged, mark);
        if (lead == SD_UNKNOWN)
            continue;
        candidate = margin ? candidate : lead;
        margin = lead == candidate ? margin + 1 : margin - 1;
        voters++;
    }
    SD_EACH (mark, &track->steps)
        votes += lead_of(logged, mark) == candidate;
    return 2 * votes > voters && 2 * votes > SD_MIN(logged->steps.len, 8) ? candidate : SD_UNKNOWN;
}

void sd_follow_logged_marks(struct sd_track *track, const struct sd_track *logged)
{
    if (!logged->steps.len || (track->steps.len && !track->steps_are_counted))
        return;
    int64_t lead = common_lead(track, logged);
    if (lead != SD_UNKNOWN) {
        SD_EACH (mark, &track->steps)
            mark->number += lead;
        return;
    }
    track->steps.len = 0;
    SD_EACH (mark, &logged->steps)
        sd_push(&track->steps, *mark);
}
