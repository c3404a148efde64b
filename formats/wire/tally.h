/* What the collector counts in each step of a run with arms. */
#ifndef SD_WIRE_TALLY_H
#define SD_WIRE_TALLY_H

#include <stdint.h>

/* Facts that are for the reader alone. */
#define SD_NATIVE_ROTATION "arms"
#define SD_NATIVE_TUNER_VERSION "tuner_version"
#define SD_NATIVE_SITE_TUNER "site_tuner"
#define SD_NATIVE_NOT_SWITCHED "not_switched_" /* and a word for the reason */

/* Each question that NCCL asks the tuner counts as one of the first four. */
enum sd_tally_kind {
    SD_TALLY_CHANGED,      /* the arm changed the algorithm or protocol, or limited the channels */
    SD_TALLY_UNCHANGED,    /* the control's choice stood, since the arm permits it */
    SD_TALLY_INAPPLICABLE, /* NCCL or the site's tuner has excluded all that the arm permits */
    SD_TALLY_IRREGULAR,    /* left to NCCL: not every step makes the call, or ranks did not agree */
    SD_TALLY_STRAY,        /* what spoils the step: calls with another arm, a first use, a vote */
    SD_TALLY_ASKED,        /* calls of stepdiff_arm */
    SD_TALLY_KINDS
};

struct sd_tally {
    uint32_t turns;              /* the step's turn plus one; 0 in a run without arms */
    uint16_t of[SD_TALLY_KINDS]; /* they stop at 65,535 */
};

#endif
