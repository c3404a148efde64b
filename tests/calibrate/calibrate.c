/* Prints the tables of stepdiff-method(7), and fails if a design breaks a promise of that page. */
#include <math.h>
#include <stdio.h>

#include "formats/base/parallel.h"
#include "tests/calibrate/design.h"

static const double ALPHA = 0.05;
/* A rate may miss its goal by this many standard errors of the simulation. */
static const double TOLERANCE = 3;

enum {
    FULL_EXPERIMENTS = 10000
};

#define LATIN_SQUARE "|.abc|b.ca|ac.b|cba."
#define LONE_ARMS "|.abc|.def|.ghi|.jkl"
#define LOSS(noise, effect)                                                                        \
    {                                                                                              \
        SD_GUARD_LOSS, 0.5, noise, effect                                                          \
    }

static const struct design designs[] = {
    {"5 controls, 1 run", ".....a"},
    {"3 against 3", "...aaa"},
    {"3 against 3, arm 3 times as noisy", "...aaa", .arm_noise_factor = 3},
    {"8 against 2, arm 3 times as noisy", "........aa", .arm_noise_factor = 3},
    {"8 against 3, arm 3 times as noisy", "........aaa", .arm_noise_factor = 3},
    {"2 controls, 3 arms of 1 run", "..abc"},
    {"2 controls, 3 arms of 2 runs", "..aabbcc"},
    {"2 controls, 3 arms of 4 runs", "..aaaabbbbcccc"},
    {"4 waves that drift by 3%, the same 3 arms in each", "|.abc", 4, .drift = 3},
    {"4 waves that drift by 3%, 3 new arms in each", LONE_ARMS, .drift = 3},
    {"4 steady waves, 3 new arms in each", LONE_ARMS},
    {"the same with `--steady`, but the waves drift by 0.7%", LONE_ARMS, .drift = 0.7,
     .steady = true},
    {"3 arms in a Latin square, 2% order effect", LATIN_SQUARE, 1, true, .drift = 3,
     .order_effect = 2},
    {"2 groups of 3 arms, each in 2 of 4 drifting waves", "|.abc|.def", 2, .drift = 3},
    {"10 controls, 3 arms of 2 runs that are 3 times as noisy", "..........aabbcc",
     .arm_noise_factor = 3},
    {"3 arms in 4 waves, all 3 times as noisy as the control", "|.abc", 4, .drift = 3,
     .arm_noise_factor = 3},
    {"a look after each of up to 12 waves, with `--noise`", "|.a", 12, .sequential = true,
     .stated_noise = 0.7},
    {"3 drifting waves of 2 against 2, arm 3 times as noisy", "|..aa", 3, .drift = 3,
     .arm_noise_factor = 3},
    {"3 controls in one wave, 3 runs in another, 1% drift", "|...|aaa", .drift = 1},
    {"controls in 2 waves, the arm in a third, 1% drift", "|...|...|aaa", .drift = 1},
    {"controls in 3 waves, the arm in 3 others, 1% drift", "|..|aa", 3, .drift = 1},
    {"ABBA, 2% order effect", "|.a|a.", 1, true, .order_effect = 2},
    {"ABBA and AB, 2% order effect", "|.a|a.|.a", 1, true, .order_effect = 2},
    {"ABBA twice, 2% order effect", "|.a|a.", 2, true, .order_effect = 2},
    {"ABBA twice in one wave, 0.5% a place", ".aa..aa.", 1, true, .order_effect = 0.5},
    {"skewed noise, 3 against 3", "...aaa", .shape = SKEWED},
    {"skewed noise, 5 against 5", ".....aaaaa", .shape = SKEWED},
    {"skewed noise, 8 against 3", "........aaa", .shape = SKEWED},
    {"skewed noise of 3%, 6 against 6", ".a", 6, .noise = 3, .shape = SKEWED},
    {"skewed noise, 12 arms of 1 run, each `worse` rerun", LONE_ARMS, .shape = SKEWED,
     .reruns = true},
    {"the same with `--noise` and `--steady`", LONE_ARMS, .shape = SKEWED, .reruns = true,
     .stated_noise = 0.7, .steady = true},
    {"1 run in 10 stalls, 3 against 3", ".a", 3, .stall_chance = 0.1},
    {"1 run in 10 stalls, 6 against 6", ".a", 6, .stall_chance = 0.1},
    {"1 run in 10 stalls, 6 drifting waves", "|.a", 6, .drift = 3, .stall_chance = 0.1},
    {"scores rounded to 1%, 4 against 4", ".a", 4, .noise = 0.4, .rounding = 1},
    {"9 cells, 2 arms, 3 runs each", ".ab", 3, .cells = 9},
    {"soaks with 10 errors each, 1 against 1", ".a", .bursts = 10, .burst_size = 1},
    {"soaks with 3 bursts of errors each, 1 against 1", ".a", .bursts = 3, .burst_size = 20},
    {"soaks with 3 bursts of errors each, 2 against 2", ".a", 2, .bursts = 3, .burst_size = 20},
    {"soaks with 3 bursts of errors each, 4 against 4", ".a", 4, .bursts = 3, .burst_size = 20},
    {"a look after each of up to 40 waves", "|.a|a.", 20, true, true, .noise = 2, .drift = 3},
    {"a look after each of up to 20 waves, 3 arms, 1% order effect", LATIN_SQUARE, 5, true, true,
     .drift = 3, .order_effect = 1},
    {"a look after each of up to 1,000 waves", .sequential = true, .endless_waves = 1000,
     .noise = 0.2},
    {"a look after each of up to 12 runs a side, no waves", ".a", 12, .sequential = true},

    {"2%, 4 against 4", ".a", 4, .effect = -2, .power = 0.8},
    {"1.5%, 6 paired waves that drift by 3%", "|.a", 6, .effect = -1.5, .drift = 3, .power = 0.8},
    {"1.5%, 6 balanced pairs, 2% order effect", "|.a|a.", 3, true, .effect = -1.5,
     .order_effect = 2, .power = 0.8},
    {"3%, 5 controls, 1 run", ".....a", .effect = -3},
    {"3%, 3 against 3", "...aaa", .effect = -3},
    {"2%, 6 against 6, 1 run in 10 stalls", ".a", 6, .effect = -2, .stall_chance = 0.1},
    {"2%, a look after each of up to 12 waves", "|.a|a.", 6, true, true, .effect = -2, .drift = 3,
     .power = 0.8},
    {"soaks with 5 errors against 25", ".a", .effect = 400, .bursts = 5, .burst_size = 1},

    {"skewed noise, 12 arms of 1 run in 4 waves", LONE_ARMS, .shape = SKEWED, .counted = WORSE,
     .at_most = 0.08},
    {"3% faster, but 2 of its 8 runs stall and no control does", "........aaaaaaAA", .effect = -3,
     .counted = BETTER, .at_most = 0.05},
    {"3% faster, but 1 of its 8 runs stalls", "........aaaaaaaA", .effect = -3, .counted = BETTER,
     .power = 0.9},
    {"up to 20 waves, 9 cells: one 8% faster, one 2% slower", "|.a", 20, .sequential = true,
     .cells = 9, .cell_effects = {-8, 2}, .counted = BETTER, .at_most = 0.05, .is_slow = true},
    {"up to 20 waves, 9 cells: one 8% faster", "|.a", 20, .sequential = true, .cells = 9,
     .cell_effects = {-8}, .counted = BETTER, .power = 0.7, .is_slow = true},
    {"up to 12 waves, 2 cells: one 8% faster, one slower by the margin", "|.a", 12,
     .sequential = true, .cells = 2, .cell_effects = {-8, 1}, .counted = BETTER, .at_most = 0.05},
    {"slower by the margin, 6 against 6", ".a", 6, .effect = 1, .counted = PASS, .at_most = 0.05},
    {"slower by the margin, a look after each of up to 12 waves", "|.a", 12, .sequential = true,
     .effect = 1, .counted = PASS, .at_most = 0.05},
    {"3 cells, one slower by the margin, 6 against 6", ".a", 6, .cells = 3, .cell_effects = {1},
     .counted = PASS, .at_most = 0.05},
    {"no effect, 10 against 10", ".a", 10, .counted = PASS, .power = 0.8},
    {"0.3% slower, noise of 0.1%, 4 against 4", ".a", 4, .effect = 0.3, .noise = 0.1,
     .counted = PASS, .power = 0.95},
    {"equal losses that vary by 0.6%, 2 controls, 1 run", "..a", .guarded = LOSS(0.6, 0),
     .counted = TRIPPED, .at_most = 0.01},
    {"equal losses that vary by 0.6%, 4 against 4", ".a", 4, .guarded = LOSS(0.6, 0),
     .counted = TRIPPED, .at_most = 0.01},
    {"equal losses that vary by 0.6%, 10 controls, 1 run", "..........a", .guarded = LOSS(0.6, 0),
     .counted = TRIPPED, .at_most = 0.01},
    {"a loss 5% higher, losses vary by 0.6%, 4 controls, 1 run", "....a", .guarded = LOSS(0.6, 5),
     .counted = TRIPPED, .power = 0.75},
    {"a loss 1% higher, one seed, 4 controls, 1 run", "....a", .guarded = LOSS(0.08, 1),
     .counted = TRIPPED, .power = 0.95},
    {"answers of equal length that varies by 5%, 3 against 3", ".a", 3,
     .guarded = {SD_GUARD_WORK, 5, 5}, .counted = TRIPPED, .at_most = 0.01},
    {"answers 10% shorter, lengths vary by 1%, 3 against 3", ".a", 3,
     .guarded = {SD_GUARD_WORK, 5, 1, -10}, .counted = TRIPPED, .power = 0.95},
    {"a guard of 1% on an equal metric that varies by 10%, 4 against 4", ".a", 4,
     .guarded = {SD_GUARD_LIMIT, 1, 10}, .counted = TRIPPED, .at_most = 0.025},
    {"a guard of 10% on a metric 50% worse that varies by 10%, 4 against 4", ".a", 4,
     .guarded = {SD_GUARD_LIMIT, 10, 10, 50}, .counted = TRIPPED, .power = 0.9},
    {"3% faster, 1 run in 5 has a stalled step, 4 against 4", ".a", 4, .effect = -3,
     .guarded = {SD_GUARD_MEAN, 0, 0.1, 0, 0.2}, .counted = TRIPPED, .at_most = 0.05},
    {"3% faster by the median and 2% slower by the mean, 4 against 4", ".a", 4, .effect = -3,
     .guarded = {SD_GUARD_MEAN, 0, 0.1, 5.15}, .counted = TRIPPED, .power = 0.95},

    {"skewed noise, 20 against 5", "....................aaaaa", .shape = SKEWED,
     .beyond_promise = true},
    {"skewed noise, 5 controls, 1 run", ".....a", .shape = SKEWED, .beyond_promise = true},
    {"skewed noise, 5 controls, 3 runs", ".....abc", .shape = SKEWED, .beyond_promise = true},
    {"skewed noise, 12 arms of 1 run, `--noise` and `--steady`", LONE_ARMS, .shape = SKEWED,
     .stated_noise = 0.7, .steady = true, .beyond_promise = true},
    {"skewed noise, 2 controls, 3 arms of 2 runs", "..aabbcc", .shape = SKEWED,
     .beyond_promise = true},
    {"12 arms of 1 run, `--steady`, and a `--noise` of a third of the truth", LONE_ARMS,
     .stated_noise = 0.23, .steady = true, .beyond_promise = true},
    {"1 against 1, and a `--noise` of half the truth", ".a", .stated_noise = 0.35,
     .beyond_promise = true},
    {"skewed noise, 20 controls, 1 run", "....................a", .shape = SKEWED,
     .beyond_promise = true},
    {"`--rule spread`, 3 against 3", "...aaa", .rule = SD_RULE_SPREAD, .beyond_promise = true},
    {"`--rule spread`, 2 controls, 3 arms of 1 run", "..abc", .rule = SD_RULE_SPREAD,
     .beyond_promise = true},
    {"`--rule spread`, 4 steady waves, 3 new arms in each", LONE_ARMS, .rule = SD_RULE_SPREAD,
     .beyond_promise = true},
};

struct calibration {
    int experiments;
    double alpha; /* given to the judge, and never to the goals */
    size_t count; /* of designs, from the first */
    struct outcome outcomes[SD_COUNT(designs)];
};

/* A quick calibration saves its time on large designs, and on those that have no goal. */
static bool is_costly(const struct design *design)
{
    bool is_long_sweep = design->sequential && (design->endless_waves || *design->layout == '|');
    return is_long_sweep || design->cells > 3 || design->beyond_promise ||
           design->stated_noise > 0 || sd_same(design->layout, LONE_ARMS);
}

static int simulate_design(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    struct calibration *calibration = context;
    bool is_brief = calibration->experiments < FULL_EXPERIMENTS && is_costly(&designs[index]);
    int experiments = calibration->experiments / (designs[index].is_slow || is_brief ? 10 : 1);
    calibration->outcomes[index] =
        simulate(&designs[index], SD_MAX(experiments, 1), calibration->alpha);
    return 0;
}

static bool reaches(int count, int experiments, double goal)
{
    return (double)count / experiments >= goal - TOLERANCE * sqrt(goal * (1 - goal) / experiments);
}

static bool keeps_promises(const struct design *design, struct outcome outcome)
{
    int all = outcome.experiments;
    if (design->counted != CLAIM)
        return design->at_most > 0 ? reaches(all - outcome.events, all, 1 - design->at_most)
                                   : reaches(outcome.events, all, design->power);
    bool claims_rightly = design->effect == 0 ? reaches(all - outcome.events, all, 1 - ALPHA)
                                              : reaches(outcome.events, all, design->power);
    return design->beyond_promise || (claims_rightly && reaches(outcome.covered, all, 1 - ALPHA));
}

static void print_row(const struct design *design, struct outcome outcome)
{
    double all = outcome.experiments;
    printf("| %s | %.*f | %.1f%% | ", design->name, outcome.runs % outcome.experiments != 0,
           outcome.runs / all, 100 * outcome.events / all);
    static const char *const events[] = {[BETTER] = "ends as better",
                                         [WORSE] = "or another is worse",
                                         [PASS] = "passes the gate",
                                         [TRIPPED] = "trips the guard"};
    if (design->counted != CLAIM)
        printf("%s |\n", events[design->counted]);
    else if (design->bursts > 0)
        puts("- |");
    else
        printf("%.1f%% |\n", 100 * outcome.covered / all);
}

static const char *heading_of(const struct design *design)
{
    if (design->counted != CLAIM)
        return "| stalls, cells, the gate and guards | runs | rate | at which the arm |";
    if (design->beyond_promise)
        return "| no effect, and an assumption broken | runs | false claims | covered |";
    return design->effect == 0 ? "| no effect | runs | false claims | covered |"
                               : "| a true effect | runs | found | covered |";
}

int main(int argc, char **argv)
{
    struct calibration calibration = {argc >= 2 ? (int)strtol(argv[1], NULL, 10) : 0,
                                      argc >= 3 ? strtod(argv[2], NULL) : ALPHA,
                                      argc >= 3 ? 1 : SD_COUNT(designs)};
    if (calibration.experiments <= 0) {
        fputs(
            "usage: calibrate EXPERIMENTS [ALPHA]\n"
            "With ALPHA, judges the first design at that level but holds it to 5%, to show that a\n"
            "judge which errs more often is noticed.\n",
            stderr);
        return 2;
    }
    struct sd_error err;
    sd_parallel(calibration.count, simulate_design, &calibration, &err);
    int status = 0;
    for (size_t i = 0; i < calibration.count; i++) {
        if (i == 0 || heading_of(&designs[i]) != heading_of(&designs[i - 1]))
            printf("%s%s\n|---|--:|--:|--:|\n", i ? "\n" : "", heading_of(&designs[i]));
        print_row(&designs[i], calibration.outcomes[i]);
        if (!keeps_promises(&designs[i], calibration.outcomes[i])) {
            fprintf(stderr, "calibrate: '%s' misses its goal\n", designs[i].name);
            status = 1;
        }
    }
    return status;
}
