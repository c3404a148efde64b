/* The statistics against values from SciPy: ttest_ind, ttest_rel and binom. */
#include <math.h>

#include "analyze/stats/inference.h"
#include "analyze/stats/rates.h"
#include "tests/unit.h"

enum {
    RUNS = 6
};

static const double controls[RUNS] = {10.0, 10.4, 9.7, 10.1, 9.9, 10.3};

static void check(const char *name, const char *figure, double found, double expected)
{
    if (!(fabs(found - expected) <= 1e-7 * fabs(expected)))
        fail_msg("%s: the %s is %.12g instead of %.12g", name, figure, found, expected);
}

static struct sd_contrast contrast_with(const double *treated, size_t count, bool is_paired)
{
    sd_observations runs = {0};
    for (size_t i = 0; i < RUNS; i++)
        sd_push(&runs, (struct sd_observation){controls[i], SD_CONTROL, is_paired ? i : 0});
    for (size_t i = 0; i < count; i++)
        sd_push(&runs, (struct sd_observation){treated[i], SD_TREATED, is_paired ? i : 0});
    struct sd_contrast contrast = sd_contrast_of(&runs);
    sd_vec_free(&runs);
    return contrast;
}

static void test_t_tests(void **state)
{
    (void)state;
    static const double six[] = {10.9, 10.2, 11.6, 10.5, 11.1, 10.0}, one[] = {11.0};
    static const struct {
        const char *name;
        const double *treated;
        size_t count;
        bool is_paired;
        double difference, error, df, p_value, half_width;
    } cases[] = {
        {"Welch", six, RUNS, false, 0.65, 0.2659365004, 6.801349585, 0.04547414269, 0.6325824149},
        {"paired", six, RUNS, true, 0.65, 0.3471310992, 5, 0.1200287307, 0.8923288981},
        {"a lone run", one, 1, false, 0.9333333333, 0.2788866755, 5, 0.0204036732, 0.7169010223},
    };
    for (size_t i = 0; i < SD_COUNT(cases); i++) {
        const char *name = cases[i].name;
        struct sd_contrast contrast =
            contrast_with(cases[i].treated, cases[i].count, cases[i].is_paired);
        struct sd_inference alone = sd_infer(&contrast, (struct sd_risk){0.05, 1});
        check(name, "difference", contrast.difference, cases[i].difference);
        check(name, "standard error", contrast.error, cases[i].error);
        check(name, "degrees of freedom", contrast.df, cases[i].df);
        check(name, "p-value", alone.p_value, cases[i].p_value);
        check(name, "interval", alone.half_width, cases[i].half_width);

        struct sd_inference one_of_four = sd_infer(&contrast, (struct sd_risk){0.2, 4});
        check(name, "adjusted p-value", one_of_four.p_value, 4 * cases[i].p_value);
        check(name, "adjusted interval", one_of_four.half_width, cases[i].half_width);
    }
}

static void test_rates(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct sd_event_tally control, treated;
        double p_value;
    } cases[] = {
        {"equal exposures", {SD_CONTROL, 5, 1}, {SD_TREATED, 25, 1}, 0.0003249142319},
        {"unequal exposures", {SD_CONTROL, 10, 2}, {SD_TREATED, 12, 1}, 0.06540783248},
        {"no event on one side", {SD_CONTROL, 0, 1}, {SD_TREATED, 4, 3}, 0.6328125},
    };
    for (size_t i = 0; i < SD_COUNT(cases); i++) {
        sd_event_tallies tallies = {0};
        sd_push(&tallies, cases[i].control);
        sd_push(&tallies, cases[i].treated);
        check(cases[i].name, "p-value", sd_rates_p_value(&tallies), cases[i].p_value);
        sd_vec_free(&tallies);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_t_tests),
                                       cmocka_unit_test(test_rates)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
