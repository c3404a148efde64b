/* What the user says that a change is meant to do. */
#ifndef SD_COMPARE_DIFF_EXPECTATION_H
#define SD_COMPARE_DIFF_EXPECTATION_H

#include "formats/base/error.h"
#include "formats/model/collective.h"

struct sd_expectation {
    char *arm; /* NULL for every arm */
    enum sd_op op;
    enum sd_path path;
};

typedef SD_VEC(struct sd_expectation) sd_expectations;

/* Parses and appends `[ARM:]OP=PATH`. */
int sd_expectations_add(sd_expectations *expectations, const char *text, struct sd_error *err);
void sd_expectations_free(sd_expectations *expectations);

#endif
