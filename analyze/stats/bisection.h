/* Which commit of a sequence moved a noisy cost from one level to a higher one? */
#ifndef SD_STATS_BISECTION_H
#define SD_STATS_BISECTION_H

#include <stdbool.h>

#include "formats/base/vec.h"

enum {
    SD_MOST_END_RUNS = 20, /* of each end, to show that they differ */
    SD_MOST_PROBES = 60,   /* after that */
};

/* Commit 0 is the good end, and the last one is the bad end. */
struct sd_commit_cost {
    size_t commit;
    double cost; /* the logarithm of a score, with lower better */
};

struct sd_bisection {
    size_t commits;                     /* with both ends */
    const bool *is_skipped;             /* by commit: it cannot be run */
    SD_VEC(struct sd_commit_cost) runs; /* in the order in which they were made */
};

enum sd_ends {
    SD_ENDS_OPEN, /* both need another run */
    SD_ENDS_DIFFER,
    SD_ENDS_ALIKE, /* the bad end is not shown to cost more */
};

struct sd_ends_test {
    enum sd_ends result;
    size_t runs;    /* of each end, that the test has used */
    double change;  /* between their medians; NAN without runs */
    double p_value; /* one-sided, and adjusted for the repeated tests; NAN before the first */
};

/* Ends that are alike are said to differ with a chance of at most `alpha`. */
struct sd_ends_test sd_test_ends(const struct sd_bisection *bisection, double alpha);

/* Returns, as a new array, each commit's chance of being the first bad one. The ends must differ.
 */
double *sd_locate_change(const struct sd_bisection *bisection, const struct sd_ends_test *ends);

/* Commits that no run can tell apart, since all but the last are skipped. */
struct sd_suspects {
    size_t first, last;
    double chance;
};

struct sd_suspects sd_likeliest(const struct sd_bisection *bisection, const double *chances);
bool sd_is_located(struct sd_suspects suspects);

/* Chooses up to `most` different commits to run next. Returns how many, or 0 if the search is over.
 */
size_t sd_choose_probes(const struct sd_bisection *bisection, const struct sd_ends_test *ends,
                        const double *chances, size_t *commits, size_t most);

/* The median cost of the runs of these commits; NAN if there are none. */
double sd_level_of(const struct sd_bisection *bisection, size_t first, size_t last);

#endif
