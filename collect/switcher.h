/*
 * Gives each call of one communicator its arm, the same on all ranks. stepdiff-in-run(7) has the
 * argument. NCCL makes one communicator's queries one after another, so there are no locks.
 */
#ifndef SD_COLLECT_SWITCHER_H
#define SD_COLLECT_SWITCHER_H

#include "formats/wire/arms.h"

struct sd_switcher;

/*
 * `id` is the communicator's, or 0 if NCCL did not say. NULL if it cannot be switched. Release it
 * with free().
 */
struct sd_switcher *sd_switcher_new(uint64_t id, size_t ranks);

struct sd_switch {
    const struct sd_rotated_arm *arm; /* NULL for a call that is left to NCCL */
    int ring_channels; /* the most that a ring or tree used on all ranks; 0 if unknown */
};

/* Counts a call. This may wait for the other ranks' votes. `ring_channels` is this rank's view. */
struct sd_switch sd_switcher_next(struct sd_switcher *switcher, int function, size_t bytes,
                                  int ring_channels);

#endif
