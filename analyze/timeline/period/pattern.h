/* Decides which period of a sequence of kernels is its step. stepdiff-summary(1) has the rules. */
#ifndef SD_TIMELINE_PERIOD_PATTERN_H
#define SD_TIMELINE_PERIOD_PATTERN_H

#include "analyze/timeline/period/cutter.h"

/*
 * Returns whether the sequence has clear steps. If so, sets up a cutter, whose quotas the caller
 * frees, and sets `first` to the place of the first kernel that it should be given.
 */
bool sd_learn_pattern(const sd_sequence *sequence, size_t names, struct sd_cutter *cutter,
                      size_t *first);

#endif
