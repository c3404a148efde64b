#include <string.h>

#include "formats/base/macros.h"
#include "formats/wire/arms.h"
#include "tests/unit.h"

static struct sd_rotation rotation;

static void a_rotation_is_written_as_it_was_read(void **state)
{
    (void)state;
    static char written[SD_ROTATION_BYTES];
    const char *text = "seed=18446744073709551615 block=3 warmup=9 patience_ms=20 arm=own arm=b "
                       "NCCL_ALGO=ring;allreduce:tree NCCL_PROTO=^LL NCCL_MAX_NCHANNELS=4";
    assert_null(sd_rotation_parse(&rotation, text));
    sd_rotation_write(&rotation, written);
    assert_string_equal(written, text);
    assert_true(sd_rotation_needs_job(&rotation) && sd_rotation_needs_tuner(&rotation));

    const struct sd_rotated_arm *arm = &rotation.arms[2];
    assert_true(sd_arm_explains(arm, "AllReduce", "TREE", "SIMPLE", 4));
    assert_true(sd_arm_explains(arm, "AllGather", "RING", "LL128", 1));
    assert_false(sd_arm_explains(arm, "AllReduce", "RING", "SIMPLE", 4));
    assert_false(sd_arm_explains(arm, "AllReduce", "TREE", "LL", 4));
    assert_false(sd_arm_explains(arm, "AllReduce", "TREE", "SIMPLE", 5));
    assert_false(sd_arm_explains(arm, "AllReduce", "TREE", NULL, 4));
}

static void faults_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"seed=1", "no arm"},
        {"arm=control", "same name"},
        {"arm=", "name"},
        {"block=0 arm=a", "number"},
        {"seed=-1 arm=a", "number"},
        {"NCCL_PROTO=LL arm=a", "control"},
        {"arm=a NCCL_BUFFSIZE=1", "only NCCL_PROTO"},
        {"arm=a NCCL_PROTO=LL256", "takes LL"},
        {"arm=a NCCL_PROTO=^", "takes LL"},
        {"arm=a NCCL_ALGO=allreduce:tree;ring", "takes Tree"},
        {"arm=a NCCL_ALGO=send:tree", "takes Tree"},
        {"arm=a NCCL_MAX_NCHANNELS=65", "1 to 64"},
        {"arm=a NCCL_MAX_NCHANNELS=010", "1 to 64"},
    };
    for (size_t i = 0; i < SD_COUNT(cases); i++) {
        const char *fault = sd_rotation_parse(&rotation, cases[i][0]);
        if (!fault || !strstr(fault, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], fault ? fault : "accepted");
    }
}

/* The statistics rest on this: every order is equally likely, whatever the round before had. */
static void orders_are_uniform_and_independent(void **state)
{
    (void)state;
    enum {
        ORDERS = 6,
        EACH_PAIR = 1000
    };
    int pairs[ORDERS][ORDERS] = {{0}}, previous = 0;
    assert_null(sd_rotation_parse(&rotation, "seed=1 block=2 arm=a arm=b"));
    for (int round = 0; round < ORDERS * ORDERS * EACH_PAIR; round++) {
        uint32_t arms[3] = {0};
        for (uint32_t step = 0; step < 6; step++) {
            uint64_t turn = sd_round_start(&rotation, (uint64_t)round) + step;
            struct sd_slot slot = sd_slot_of(&rotation, turn);
            assert_true(slot.round == round && slot.place == step % 2);
            assert_true(slot.place == 0 || slot.arm == arms[step / 2]);
            arms[step / 2] = slot.arm;
        }
        assert_int_equal(1 << arms[0] | 1 << arms[1] | 1 << arms[2], 7);
        int order = (int)(2 * arms[0]) + (arms[1] > arms[2]);
        pairs[previous][order]++;
        previous = order;
    }
    for (int i = 0; i < ORDERS * ORDERS; i++)
        assert_in_range(pairs[i / ORDERS][i % ORDERS], 870, 1130); /* four standard deviations */
}

/* A recording holds only turns, so this schedule is part of the format. */
static void the_schedule_never_changes(void **state)
{
    (void)state;
    char arms[31] = "";
    assert_null(sd_rotation_parse(&rotation, "seed=7 block=1 warmup=2 arm=a arm=b"));
    for (size_t turn = 0; turn + 1 < sizeof arms; turn++)
        arms[turn] = rotation.arms[sd_slot_of(&rotation, turn).arm].name[0];
    assert_string_equal(arms, "ccabbcacbacbaabcbcacabcbacbaba");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rotation_is_written_as_it_was_read),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(orders_are_uniform_and_independent),
        cmocka_unit_test(the_schedule_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
