/* Places a track's telemetry in its steps. */
#ifndef SD_TIMELINE_SAMPLES_H
#define SD_TIMELINE_SAMPLES_H

#include "formats/model/profile.h"

/* `holder` has the track's marks. The profile must have its totals. */
void sd_place_samples(const struct sd_track *track, const struct sd_track *holder,
                      struct sd_profile *profile);

#endif
