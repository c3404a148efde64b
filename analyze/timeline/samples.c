#include "analyze/timeline/samples.h"

#include "analyze/timeline/marks.h"

/* The time in which the job ran: that of its marks, or else that of its work. */
static struct sd_interval extent_of(const struct sd_track *holder, const struct sd_profile *profile)
{
    if (holder->steps.len)
        return (struct sd_interval){holder->steps.at->begin, sd_last(&holder->steps)->end};
    struct sd_interval extent = {INT64_MAX, 0};
    SD_EACH (totals, &profile->totals)
        if (totals->first_start != SD_UNKNOWN)
            extent = (struct sd_interval){SD_MIN(extent.begin, totals->first_start),
                                          SD_MAX(extent.end, totals->last_end)};
    return extent;
}

void sd_place_samples(const struct sd_track *track, const struct sd_track *holder,
                      struct sd_profile *profile)
{
    struct sd_interval extent = extent_of(holder, profile);
    int64_t row[SD_SAMPLE_COLUMNS] = {[SD_SAMPLE_GPU] = track->gpu};
    SD_EACH (sample, &track->telemetry) {
        if (sample->at < extent.begin || sample->at > extent.end)
            continue;
        row[SD_SAMPLE_PREVIOUS_STEP] = row[SD_SAMPLE_STEP];
        row[SD_SAMPLE_STEP] = (int64_t)sd_marks_begun_by(holder, sample->at);
        int64_t *values = memcpy(row + SD_SAMPLE_VALUES, sample->values, sizeof sample->values);
        /* The rates of the first sample reach back to before the job ran. */
        if (!profile->samples.count)
            values[SD_READING_WATTS] = values[SD_READING_THROTTLED] = SD_UNKNOWN;
        sd_rows_add(&profile->samples, row);
    }
}
