#include "analyze/experiment/schedule.h"

#include <math.h>

#include "analyze/stats/screening.h"

enum {
    /* One crash may be bad luck. */
    TRIES_OF_A_FAILING_ARM = 2,
};

static int64_t waves_of(const struct sd_ledger *ledger, const char *arm)
{
    int64_t count = 0;
    SD_EACH (wave, &ledger->waves)
        count += sd_wave_find(wave, arm) != NULL;
    return count;
}

static bool is_decided(const struct sd_verdict *verdict, const char *name)
{
    for (size_t i = 1; verdict && i < verdict->arms.len; i++) {
        const struct sd_arm *arm = &verdict->arms.at[i];
        if (sd_same(arm->name, name))
            return arm->result == SD_RESULT_FAILED ? arm->failed_runs >= TRIES_OF_A_FAILING_ARM
                                                   : arm->settled;
    }
    return false;
}

int64_t sd_most_waves(const struct sd_plan *plan)
{
    return plan->waves          ? plan->waves
           : plan->max_waves    ? plan->max_waves
           : plan->budget_s > 0 ? SD_MOST_WAVES
                                : SD_USUAL_MOST_WAVES;
}

static bool runs_next(const struct sd_plan *plan, const struct sd_ledger *ledger,
                      const struct sd_planned_arm *arm, const struct sd_verdict *verdict)
{
    if (plan->screen && !sd_same(arm->name, SD_STACK_NAME))
        return false;
    /* Where all arms were pinned, no interval allows for repeated looks, so the stack gets none. */
    if (arm->parts.len && !plan->waves && !ledger->sequential)
        return waves_of(ledger, arm->name) < SD_MIN(SD_CONFIRMING_WAVES, sd_most_waves(plan));
    if (arm->waves.len)
        return sd_arm_is_pinned_to(arm, (int64_t)ledger->waves.len + 1);
    return waves_of(ledger, arm->name) < sd_most_waves(plan) &&
           (plan->waves || !is_decided(verdict, arm->name));
}

static int64_t least_waves(const struct sd_plan *plan)
{
    int64_t last = plan->screen ? 0 : plan->waves;
    SD_EACH (arm, &plan->arms)
        SD_EACH (wave, &arm->waves)
            last = SD_MAX(last, *wave);
    return last;
}

struct keyed_arm {
    const char *name;
    uint64_t key;
};

typedef SD_VEC(struct keyed_arm) keyed_arms;

/* A stored seed must always give the same order, so this hash can never change. */
static struct keyed_arm with_random_key(int64_t seed, const char *name)
{
    uint64_t key = (uint64_t)seed;
    for (size_t i = 0; i <= strlen(name) + 1; i++) {
        key = (key + (i < strlen(name) ? (unsigned char)name[i] : 1)) * 0x9e3779b97f4a7c15U;
        key ^= key >> 29;
    }
    return (struct keyed_arm){name, key};
}

static int by_key(const void *left, const void *right)
{
    const struct keyed_arm *a = left, *b = right;
    return a->key != b->key ? SD_ORDER(a->key, b->key) : strcmp(a->name, b->name);
}

static size_t count_waves_with(const struct sd_ledger *ledger, const keyed_arms *arms)
{
    size_t count = 0;
    SD_EACH (wave, &ledger->waves) {
        bool is_same = wave->runs.len == arms->len;
        SD_EACH (arm, arms)
            is_same = is_same && sd_wave_find(wave, arm->name);
        count += is_same;
    }
    return count;
}

/*
 * Williams's design: over `count` rows each arm takes each place once, and over twice that each
 * follows every other equally often. With an even count every other row mirrors the one before,
 * which for two arms is ABBA. Rows are mirrored likewise if there are fewer `rows` than arms.
 */
static size_t arm_at(size_t count, size_t rows, size_t row, size_t place)
{
    bool has_pairs = count % 2 == 0 || rows < count;
    if (has_pairs ? row % 2 : row / count % 2)
        place = count - 1 - place;
    size_t first_row = place % 2 ? (place + 1) / 2 : count - place / 2;
    return (first_row + (has_pairs ? row % count / 2 : row)) % count;
}

int64_t sd_waves_at_once(const struct sd_wave *wave)
{
    return SD_MAX(wave->parallel / (int64_t)SD_MAX(wave->runs.len, 1), 1);
}

/* Each arm moves on by one slot in each wave. Arms are spaced to leave room for the next waves. */
void sd_place_wave(const struct sd_plan *plan, struct sd_ledger *ledger, int64_t number)
{
    struct sd_wave *wave = &ledger->waves.at[number - 1];
    wave->mode = plan->mode;
    wave->parallel = plan->parallel;
    SD_EACH (run, &wave->runs) {
        int64_t rank = 0;
        for (size_t i = 0; i < wave->runs.len && wave->parallel > 1; i++)
            rank += strcmp(wave->runs.at[i].arm, run->arm) < 0;
        run->slot = (rank * sd_waves_at_once(wave) + number - 1) % SD_MAX(wave->parallel, 1);
    }
}

static struct sd_wave *append_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                                   keyed_arms *arms)
{
    sd_sort(arms, by_key);
    size_t row = count_waves_with(ledger, arms),
           rows = plan->waves ? (size_t)plan->waves : SIZE_MAX;
    struct sd_wave *wave = sd_append(&ledger->waves);
    for (size_t place = 0; place < arms->len; place++)
        sd_append(&wave->runs)->arm = sd_strdup(arms->at[arm_at(arms->len, rows, row, place)].name);
    sd_place_wave(plan, ledger, (int64_t)ledger->waves.len);
    return wave;
}

struct sd_wave *sd_add_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                            const sd_strings *names)
{
    keyed_arms arms = {0};
    SD_EACH (name, names)
        sd_push(&arms, with_random_key(ledger->seed, *name));
    struct sd_wave *wave = append_wave(plan, ledger, &arms);
    sd_vec_free(&arms);
    return wave;
}

bool sd_schedule_reruns(const struct sd_plan *plan, struct sd_ledger *ledger,
                        const struct sd_verdict *verdict)
{
    if (plan->waves || !verdict || verdict->rule != SD_RULE_INTERVAL ||
        ledger->waves.len >= SD_MOST_WAVES)
        return false;
    sd_strings names = {0};
    sd_push(&names, sd_strdup(SD_CONTROL_NAME));
    SD_EACH (arm, &verdict->arms)
        if (arm->results[SD_RESULT_WORSE] > 0 && sd_plan_arm(plan, arm->name) &&
            waves_of(ledger, arm->name) == 1)
            sd_push(&names, sd_strdup(arm->name));
    bool is_needed = names.len > 1;
    if (is_needed)
        sd_add_wave(plan, ledger, &names)->purpose = SD_WAVE_RERUNS;
    sd_strings_free(&names);
    return is_needed;
}

bool sd_schedule_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                      const struct sd_verdict *verdict)
{
    keyed_arms arms = {0};
    if (plan->in_run)
        sd_push(&arms, (struct keyed_arm){SD_ALL_ARMS_NAME});
    SD_EACH (arm, &plan->arms)
        if (!plan->in_run && (arm == plan->arms.at || runs_next(plan, ledger, arm, verdict)))
            sd_push(&arms, with_random_key(ledger->seed, arm->name));
    bool is_needed = ledger->waves.len < SD_MOST_WAVES &&
                     (arms.len > 1 || (int64_t)ledger->waves.len < least_waves(plan));
    if (is_needed)
        append_wave(plan, ledger, &arms);
    sd_vec_free(&arms);
    return is_needed;
}

int64_t sd_finished_runs(const struct sd_ledger *ledger)
{
    int64_t count = 0;
    SD_EACH (wave, &ledger->waves)
        SD_EACH (entry, &wave->runs)
            count += entry->finished;
    return count;
}

int64_t sd_runs_left(const struct sd_plan *plan, struct sd_ledger *ledger,
                     const struct sd_verdict *verdict)
{
    size_t begun = ledger->waves.len;
    while (ledger->waves.len < begun + 100 && sd_schedule_wave(plan, ledger, verdict))
        continue;
    int64_t left = -sd_finished_runs(ledger);
    SD_EACH (wave, &ledger->waves)
        left += (int64_t)wave->runs.len;
    while (ledger->waves.len > begun)
        sd_wave_free(&ledger->waves.at[--ledger->waves.len]);
    return left;
}

double sd_seconds_spent(const struct sd_ledger *ledger)
{
    double total = 0;
    SD_EACH (wave, &ledger->waves) {
        double sum = 0, longest = 0;
        SD_EACH (entry, &wave->runs) {
            sum += entry->outcome.seconds;
            longest = fmax(longest, entry->outcome.seconds);
        }
        if (wave->parallel)
            total += fmax(sum / (double)wave->parallel, longest / (double)sd_waves_at_once(wave));
        else
            total += sd_wave_is_concurrent(wave) ? longest : sum;
    }
    return total;
}

static bool clashes(const struct sd_plan *plan, const sd_strings *chosen,
                    const struct sd_planned_arm *arm)
{
    SD_EACH (name, chosen)
        if (sd_arms_clash(sd_plan_arm(plan, *name), arm))
            return true;
    return false;
}

static int best_first(const void *left, const void *right)
{
    const struct sd_arm *a = left, *b = right;
    return SD_ORDER(b->mean_gain_pct, a->mean_gain_pct);
}

void sd_list_winners(const struct sd_plan *plan, const struct sd_verdict *verdict,
                     sd_strings *winners)
{
    SD_VEC(struct sd_arm) better = {0};
    for (size_t i = 1; i < verdict->arms.len; i++)
        if (verdict->arms.at[i].stackable)
            sd_push(&better, verdict->arms.at[i]);
    sd_sort(&better, best_first);
    SD_EACH (arm, &better) {
        const struct sd_planned_arm *planned = sd_plan_arm(plan, arm->name);
        if (planned && !planned->parts.len && !clashes(plan, winners, planned))
            sd_push(winners, sd_strdup(arm->name));
    }
    sd_vec_free(&better);
}
