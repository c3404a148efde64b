/*
 * Cuts a sequence of kernels into steps, given how often a step runs each kernel. It counts kernels
 * and ignores their order, so streams may interleave differently from step to step.
 */
#ifndef SD_TIMELINE_PERIOD_CUTTER_H
#define SD_TIMELINE_PERIOD_CUTTER_H

#include "analyze/timeline/period/sequence.h"

struct sd_quota {
    uint32_t each_step;
    uint32_t seen, in_step; /* how often it has run in the step of that serial number */
};

/* Set the first three members and zero the rest. */
struct sd_cutter {
    SD_VEC(struct sd_quota) quotas; /* by name */
    size_t period;                  /* their sum */
    uint32_t opener; /* a name from the start of a step: one too many of it begins the next */
    uint32_t serial;
    size_t length, matched; /* the open step's kernels, and those within their quotas */
};

enum sd_cut {
    SD_CUT_NOTHING, /* the kernel belongs to the open step */
    SD_CUT_STEP,    /* it begins a step */
    SD_CUT_OUTSIDE, /* it belongs to no step */
};

static inline uint32_t sd_quota_of(const struct sd_cutter *cutter, uint32_t name)
{
    return name < cutter->quotas.len ? cutter->quotas.at[name].each_step : 0;
}

/* Returns the open step's kernels if they are much like the pattern's, and otherwise 0. */
static inline size_t sd_whole_step(const struct sd_cutter *cutter)
{
    bool is_alike =
        5 * cutter->matched >= 4 * cutter->period && 4 * cutter->length <= 5 * cutter->period + 4;
    return is_alike ? cutter->length : 0;
}

/* Takes the next kernel. Where that ends a step, sets `ended` as sd_whole_step would. */
static inline enum sd_cut sd_cut_at(struct sd_cutter *cutter, const struct sd_sequenced *kernel,
                                    size_t *ended)
{
    struct sd_quota *quota =
        sd_quota_of(cutter, kernel->name) ? &cutter->quotas.at[kernel->name] : NULL;
    bool is_full = quota && quota->in_step == cutter->serial && quota->seen == quota->each_step;
    enum sd_cut cut = SD_CUT_NOTHING;
    if (!cutter->length ||
        (!kernel->is_mid_graph &&
         (cutter->matched == cutter->period || (is_full && kernel->name == cutter->opener)))) {
        *ended = sd_whole_step(cutter);
        cutter->length = cutter->matched = 0;
        cutter->serial++;
        if (!quota || kernel->is_mid_graph)
            return SD_CUT_OUTSIDE;
        cut = SD_CUT_STEP;
    }
    cutter->length++;
    if (quota && quota->in_step != cutter->serial)
        *quota = (struct sd_quota){quota->each_step, 0, cutter->serial};
    if (quota && quota->seen < quota->each_step) {
        quota->seen++;
        cutter->matched++;
    }
    return cut;
}

/* Forgets the open step. */
static inline void sd_cutter_rewind(struct sd_cutter *cutter)
{
    SD_EACH (quota, &cutter->quotas)
        quota->seen = 0;
    cutter->length = cutter->matched = 0;
}

#endif
