#include "tests/unit.h"

#include <stdatomic.h>

#include "formats/base/names.h"
#include "formats/base/parallel.h"

static void names_are_numbered_by_first_sight(void **state)
{
    (void)state;
    enum {
        KEYS = 5000
    };
    static uint32_t number_of[KEYS];
    struct sd_names names = {0};
    uint64_t seed = 1;
    uint32_t distinct = 0;
    for (int i = 0; i < 4 * KEYS; i++) {
        uint64_t key = random_below(&seed, KEYS);
        assert_int_equal(sd_names_find(&names, &key, sizeof key), (uint32_t)(number_of[key] - 1));
        if (!number_of[key])
            number_of[key] = ++distinct;
        assert_int_equal(sd_names_add(&names, &key, sizeof key), number_of[key] - 1);
    }
    sd_names_free(&names);
}

static void printable_text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"plain µs", "plain µs"},
        {"a\nb\033[2J", "a\\x0ab\\x1b[2J"},
        {"\xc2\x9b!", "\\xc2\\x9b!"},
        {"a\xe2\x80\xaez\xe2\x80\xac", "a\\xe2\\x80\\xaez\\xe2\\x80\\xac"},
        {"\xff\xe2\x82", "\\xff\\xe2\\x82"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
    };
    for (size_t i = 0; i < SD_COUNT(cases); i++) {
        char *text = sd_printable(cases[i][0]);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

static int fail_from_forty(void *done, size_t index, struct sd_error *err)
{
    ((atomic_int *)done)[index]++;
    return index < 40 ? 0 : sd_fail(err, "job %zu", index);
}

static void the_first_failed_job_is_reported(void **state)
{
    (void)state;
    for (int round = 0; round < 50; round++) {
        atomic_int done[100] = {0};
        struct sd_error err;
        assert_int_equal(sd_parallel(SD_COUNT(done), fail_from_forty, done, &err), -1);
        assert_string_equal(err.message, "job 40");
        for (size_t i = 0; i <= 40; i++)
            assert_int_equal(done[i], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_numbered_by_first_sight),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(the_first_failed_job_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
