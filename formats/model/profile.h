/*
 * A profile is a track's work reduced to totals by step. It gives exact figures for any choice of
 * steps. All analysis works on profiles, and a digest stores them.
 */
#ifndef SD_MODEL_PROFILE_H
#define SD_MODEL_PROFILE_H

#include "formats/model/breakdown.h"

/* Every instant belongs to the first of these that applies. */
enum sd_part {
    SD_PART_COMPUTE,
    SD_PART_EXPOSED_COMM,
    SD_PART_COPIES,
    SD_PART_IDLE,
    SD_PARTS
};

/* "compute", "exposed_comm", "copies" or "idle". */
const char *sd_part_name(enum sd_part part);

struct sd_step {
    int64_t number;        /* SD_UNKNOWN at index SD_NO_STEP */
    int64_t duration_ns;   /* of its mark */
    bool incomplete;       /* a gap in the recording touches it */
    bool is_disturbed;     /* --ops slowed it, or began or ended beside it; it is never scored */
    uint8_t detailed_keys; /* as in its track, if --ops recorded it; otherwise 0 */
};

/* A vector of steps by their index. The ranks of one process share it. */
struct sd_steps {
    struct sd_step *at;
    size_t len, cap;
    size_t users;
    /* They were found from the kernels that repeat. A stretch that is not a step has no number. */
    bool are_inferred;
};

struct sd_step_totals {
    uint32_t step;
    int64_t first_start, last_end; /* of its work; SD_UNKNOWN if it has none */
    int64_t copies, copy_ns, memsets;
    int64_t peak_bytes[SD_MEMORY_FIGURES];
};

struct sd_step_totals sd_empty_totals(uint32_t step);

/*
 * Steps overlap on the GPU, so their busy times do not add up. A bucket is all the time in which
 * one set of steps was active, each in one part. Its members are consecutive in `activities`.
 */
struct sd_overlap_bucket {
    int64_t ns;
    uint32_t members;
};

struct sd_activity {
    uint32_t step;
    uint32_t part; /* enum sd_part, never idle */
};

/* What like calls have in common. It has no padding, so that it can be a key. */
struct sd_call_shape {
    int64_t bytes;                              /* of one call, or SD_UNKNOWN */
    int64_t ctas;                               /* of one call, or SD_UNKNOWN */
    uint32_t communicator, algorithm, protocol; /* names, or SD_NO_NAME */
    uint32_t group_size;
    uint32_t channels;
    uint16_t op;      /* enum sd_op */
    uint8_t path;     /* enum sd_path */
    uint8_t is_fused; /* with another call of its group, which gets the time and CTAs */
};

/* The columns of a profile's calls. */
enum {
    SD_CALL_NS, /* from the first start of its work to the last end */
    SD_CALL_STEP,
    SD_CALL_SHAPE,
    SD_CALL_COLUMNS
};

/* The columns of a profile's samples. Without step marks, all are in SD_NO_STEP. */
enum {
    SD_SAMPLE_STEP,
    SD_SAMPLE_PREVIOUS_STEP, /* that of the sample before */
    SD_SAMPLE_GPU,
    SD_SAMPLE_VALUES, /* by enum sd_reading */
    SD_SAMPLE_COLUMNS = SD_SAMPLE_VALUES + SD_READINGS
};

/* The columns of a profile's sketches (sketch.h). A row is one piece. */
enum {
    SD_SKETCH_STEP,
    SD_SKETCH_LANE,
    SD_SKETCH_BEGIN,
    SD_SKETCH_NS,
    SD_SKETCH_FILLED_NS,
    SD_SKETCH_COLUMNS
};

struct sd_profile {
    struct sd_identity identity;
    char *host; /* or NULL; digests keep it among their facts */
    int64_t memory_limit;
    int64_t lost;
    int64_t began, ended; /* Unix times of its work by its host's clock, or SD_UNKNOWN */
    struct sd_steps *steps;
    SD_VEC(struct sd_step_totals) totals; /* in order, of the steps with work or memory */
    SD_VEC(struct sd_overlap_bucket) buckets;
    SD_VEC(struct sd_activity) activities;
    SD_VEC(struct sd_call_shape) shapes;
    struct sd_rows calls; /* in the order in which they started */
    struct sd_rows samples;
    struct sd_rows sketches; /* of a sample of the steps */
    SD_VEC(struct sd_breakdown_table) tables;
    SD_VEC(struct sd_live_blocks) live;
};

typedef SD_VEC(struct sd_profile) sd_profiles;

/* Appends an empty profile. It uses `steps`, or a new vector if that is NULL. */
struct sd_profile *sd_profiles_add(sd_profiles *profiles, struct sd_steps *steps);
/* Returns the profile's rows of a breakdown, which are empty at first. */
struct sd_rows *sd_profile_table(struct sd_profile *profile, const struct sd_breakdown *breakdown);
/* Call it after the last row, so that the rows can leave memory. */
void sd_profile_flush(struct sd_profile *profile);
bool sd_profile_has_work(const struct sd_profile *profile);
/* Renumbers the profile's names by the result of sd_names_merge. */
void sd_profile_rename(struct sd_profile *profile, const uint32_t *numbers);
void sd_profiles_free(sd_profiles *profiles);

#endif
