/* Which step an instant belongs to. */
#ifndef SD_TIMELINE_MARKS_H
#define SD_TIMELINE_MARKS_H

#include "formats/model/batch.h"

/* Sorts the track's marks, and merges those that threads set for one step. Mark i is step i + 1. */
void sd_order_marks(struct sd_track *track);

/* Returns the number of marks that begin at or before a time. */
size_t sd_marks_begun_by(const struct sd_track *track, int64_t time);

/* Returns the index of an instant's step. `hint` is an earlier answer, which is mostly right. */
static inline uint32_t sd_step_at(const struct sd_track *track, int64_t time, uint32_t hint)
{
    const struct sd_step_mark *marks = track->steps.at;
    bool hint_holds = hint != SD_NO_STEP && hint <= track->steps.len &&
                      marks[hint - 1].begin <= time &&
                      (hint == track->steps.len || time < marks[hint].begin);
    size_t step = hint_holds ? hint : sd_marks_begun_by(track, time);
    return step && time < marks[step - 1].end ? (uint32_t)step : SD_NO_STEP;
}

/*
 * Lines a track up with the marks of the job's log lines, which share its clock. Counted steps
 * take the log's numbers. A track whose steps do not keep pace with the log's takes its marks.
 */
void sd_follow_logged_marks(struct sd_track *track, const struct sd_track *logged);

#endif
