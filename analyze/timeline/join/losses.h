/* Finds the launches whose work is missing from a trace. */
#ifndef SD_TIMELINE_JOIN_LOSSES_H
#define SD_TIMELINE_JOIN_LOSSES_H

#include "formats/model/source.h"

/*
 * Takes sorted launches, of which those with work are marked. Adds gaps to the source's tracks
 * where one promised work and has none, and returns how many did.
 */
int64_t sd_add_gaps_for_lost_work(struct sd_source *source, const sd_launches *launches);

#endif
