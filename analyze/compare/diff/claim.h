/* A claim about how collectives run, from the user or from NCCL's settings, and its evidence. */
#ifndef SD_COMPARE_DIFF_CLAIM_H
#define SD_COMPARE_DIFF_CLAIM_H

#include "analyze/compare/diff/expectation.h"
#include "analyze/compare/diff/side.h"

enum sd_claim_kind {
    SD_CLAIM_PATH,
    SD_CLAIM_PROTOCOL,
    SD_CLAIM_ALGORITHM,
};

struct sd_claim {
    enum sd_claim_kind kind;
    enum sd_op op; /* that a claim about a path concerns */
    enum sd_path path;
    const char *setting, *value; /* that imply it; NULL if the user stated it */
};

typedef SD_VEC(struct sd_claim) sd_claims;

/* Lists the arm's --expect options or, without any, what its own NCCL settings ask for. */
void sd_list_claims(struct sd_side control, struct sd_side arm, const char *arm_name,
                    const sd_expectations *expectations, sd_claims *claims);

/* The calls that a claim concerns, and those of them that ran as it says. */
struct sd_evidence {
    const char *source; /* "trace" or "log"; NULL if neither shows such a call */
    double calls, calls_as_claimed;
    double bytes, bytes_as_claimed;
    double calls_per_step; /* on one rank; NAN if unknown */
};

struct sd_evidence sd_weigh_claim(const struct sd_claim *claim, struct sd_side side);

bool sd_asks_for_zero_cta(struct sd_side side);

#endif
