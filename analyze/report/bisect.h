/* The result of a bisection, and its report. */
#ifndef SD_REPORT_BISECT_H
#define SD_REPORT_BISECT_H

#include "analyze/report/report.h"

struct sd_commit_result {
    const char *hash, *subject;
    double probability;  /* that it is the first bad commit; NAN until the ends differ */
    int64_t runs;        /* that gave a score */
    double change_pct;   /* of its median score, from the good end's; NAN without runs */
    const char *skipped; /* why it could not be run, or NULL */
    bool is_merge;
};

enum sd_bisect_outcome {
    SD_BISECT_FOUND,
    SD_BISECT_AMONG_SKIPPED, /* the suspects are known, but all but the last could not be run */
    SD_BISECT_UNDECIDED,
    SD_BISECT_ENDS_ALIKE,
};

/* It borrows everything but its lists. */
struct sd_bisect_result {
    enum sd_bisect_outcome outcome;
    SD_VEC(struct sd_commit_result) commits; /* oldest first, with both ends */
    size_t first_suspect, last_suspect;
    double probability;     /* of those together */
    double step_change_pct; /* from the runs of the commit before them to those of the last */
    const char *metric;
    int64_t runs; /* all that were made, failed ones too */
    int64_t end_runs;
    double ends_change_pct, ends_p_value;
    const struct sd_diff *diff; /* across the suspects; NULL if there is none */
    sd_warnings warnings;
};

int sd_report_bisection(const struct sd_bisect_result *result, const struct sd_destination *to,
                        struct sd_error *err);

#endif
