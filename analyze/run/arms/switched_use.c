/* Gathers the evidence that an arm was carried out: the collector's counts, and NCCL's own report.
 */
#include "analyze/run/arms/switched.h"

struct calls {
    int64_t unfused, described, as_asked;
    unsigned ops_as_asked, ops_otherwise;
};

static bool runs_as_asked(const struct sd_run *run, const struct sd_call_shape *shape,
                          const struct sd_rotated_arm *arm)
{
    return sd_arm_explains(arm, sd_tuned_function(shape->op),
                           sd_name(&run->names, shape->algorithm),
                           sd_name(&run->names, shape->protocol), (int)shape->channels);
}

/* Counts the calls of all ranks in a share's steps, and those among them that `arm` would allow. */
static struct calls count_calls(const struct sd_run *run, const struct sd_share *share,
                                const struct sd_rotated_arm *arm)
{
    struct calls calls = {0};
    SD_EACH (profile, &run->profiles) {
        SD_EACH_ROW (cursor, &profile->calls) {
            const struct sd_step *step = &profile->steps->at[cursor.row[SD_CALL_STEP]];
            const struct sd_call_shape *shape = &profile->shapes.at[cursor.row[SD_CALL_SHAPE]];
            if (step->incomplete || !sd_find_scored_step(share, step->number))
                continue;
            calls.unfused += !shape->is_fused;
            if (shape->algorithm == SD_NO_NAME || shape->protocol == SD_NO_NAME)
                continue;
            calls.described++;
            bool is_as_asked = runs_as_asked(run, shape, arm);
            calls.as_asked += is_as_asked;
            *(is_as_asked ? &calls.ops_as_asked : &calls.ops_otherwise) |= 1U << shape->op;
        }
    }
    return calls;
}

struct sd_arm_use sd_find_arm_use(const struct sd_switched_entry *read,
                                  const struct sd_blocks *blocks, size_t arm)
{
    struct sd_arm_use use = {0};
    if (!read->rotation)
        return use;
    const struct sd_rotated_arm *asked = &read->rotation->arms[arm];
    use.kind = sd_arm_is_tuned(asked) ? SD_ARM_OF_TUNER : SD_ARM_OF_JOB;
    use.has_tuner = read->has_tuner;
    for (size_t i = 0; i < read->tallies.len; i++) {
        if (!sd_find_scored_step(&blocks->shares.at[arm], read->steps.turns.at[i].step))
            continue;
        const int64_t *tally = read->tallies.at[i].of;
        use.steps++;
        use.steps_that_asked += tally[SD_TALLY_ASKED] > 0;
        use.changed += tally[SD_TALLY_CHANGED];
        use.unchanged += tally[SD_TALLY_UNCHANGED];
        use.excluded += tally[SD_TALLY_INAPPLICABLE];
        use.left_alone += tally[SD_TALLY_IRREGULAR];
    }
    if (use.kind != SD_ARM_OF_TUNER)
        return use;
    int64_t queries = use.changed + use.unchanged + use.excluded + use.left_alone;
    struct calls own = count_calls(&read->run, &blocks->shares.at[arm], asked);
    struct calls controls = count_calls(&read->run, blocks->shares.at, asked);
    use.bypassed = SD_MAX(own.unfused - queries, 0);
    /* NCCL also asks about ways of running a call that it then does not take. */
    if (own.described > 0)
        use.excluded = SD_MIN(use.excluded, own.described - own.as_asked);
    use.described = own.described;
    use.as_asked = own.as_asked;
    use.ops_as_asked = own.ops_as_asked;
    use.ops_otherwise = own.ops_otherwise;
    use.control_described = controls.described;
    use.control_as_asked = controls.as_asked;
    return use;
}
