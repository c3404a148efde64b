/* Did a change do what it was meant to do? Judged from traces, or else from NCCL's debug log. */
#ifndef SD_COMPARE_DIFF_ENGAGEMENT_H
#define SD_COMPARE_DIFF_ENGAGEMENT_H

#include "analyze/compare/diff/expectation.h"
#include "analyze/compare/diff/side.h"

enum sd_engaged {
    SD_ENGAGED_UNKNOWN, /* nothing was expected, or there is no evidence */
    SD_ENGAGED_NO,
    SD_ENGAGED_YES,
};

struct sd_engagement {
    enum sd_engaged engaged;
    char *expected;       /* "all_gather=copy-engine", "protocol=LL128"; NULL if nothing was */
    char *asked_by;       /* the setting that implied it, or NULL if the user stated it */
    const char *evidence; /* "trace", "log" or NULL */
    /* Of the calls concerned, from 0 to 1; or NAN. */
    double share, control_share, byte_share;
    int64_t buffer_fallbacks;
    char *finding; /* a sentence that says what ran; NULL if nothing was expected */
    char *cause;   /* a sentence on the likely cause, unless it engaged fully; or NULL */
};

/*
 * Checks what is expected of `arm_name` (NULL matches all) or, if nothing is, what the arm's
 * settings ask for and the control's do not. Of several expectations the worst result stands.
 */
void sd_check_engagement(struct sd_side control, struct sd_side arm, const char *arm_name,
                         const sd_expectations *expectations, struct sd_engagement *engagement,
                         sd_warnings *warnings);
void sd_engagement_free(struct sd_engagement *engagement);

#endif
