/* Lines of a kind in the logs of an arm and of the control, as rates. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"
#include "analyze/stats/rates.h"

/* Runs this long are taken for a soak, even if their logs show no sign of NCCL. */
static const double SOAK_HOURS = 2;

struct logs {
    SD_VEC(const struct sd_log *) sides[SD_ROLES];
    bool timed, long_enough, with_nccl_lines; /* all of them */
};

static struct logs gather_logs(const struct sd_verdict *verdict, size_t arm)
{
    struct logs logs = {.timed = true, .long_enough = true, .with_nccl_lines = true};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (member, &verdict->arms.at[role == SD_CONTROL ? SD_CONTROL_ARM : arm].members) {
            const struct sd_log *log = &verdict->runs.at[*member].summary->log;
            sd_push(&logs.sides[role], log);
            logs.timed &= log->hours > 0;
            logs.long_enough &= log->hours >= SOAK_HOURS;
            logs.with_nccl_lines &= log->has_nccl_lines;
        }
    }
    return logs;
}

static struct sd_count count_in(const struct sd_log *log, const char *text)
{
    SD_EACH (count, &log->counts)
        if (sd_same(count->text, text))
            return *count;
    return (struct sd_count){0};
}

static struct sd_rate rate_of(const struct logs *logs, const char *text, bool is_error,
                              double alpha)
{
    sd_tallies tallies = {0};
    int64_t lines[SD_ROLES] = {0};
    double exposures[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (log, &logs->sides[role]) {
            struct sd_count count = count_in(*log, text);
            double exposure = logs->timed ? (*log)->hours : 1;
            sd_push(&tallies,
                    (struct sd_tally){(enum sd_role)role, (double)count.events, exposure});
            lines[role] += count.count;
            exposures[role] += exposure;
        }
    }
    bool none = lines[SD_CONTROL] + lines[SD_TREATED] == 0;
    struct sd_rate rate = {
        .text = text,
        .is_error = is_error,
        .count = lines[SD_TREATED],
        .control_count = lines[SD_CONTROL],
        .per_hour = logs->timed,
        .exposure = exposures[SD_TREATED],
        .control_exposure = exposures[SD_CONTROL],
        .rate = (double)lines[SD_TREATED] / exposures[SD_TREATED],
        .control_rate = (double)lines[SD_CONTROL] / exposures[SD_CONTROL],
        .word = none ? SD_WORD_SAME : SD_WORD_INCONCLUSIVE,
        .p_value = none ? NAN : sd_rates_p_value(&tallies),
        .missed_rate = none ? sd_missed_rate(exposures[SD_TREATED], alpha) : NAN,
    };
    sd_vec_free(&tallies);
    return rate;
}

/* Returns whether any kind is an error. */
static bool add_kinds(const struct logs *logs, double alpha, struct sd_arm *arm)
{
    struct sd_names seen = {0};
    bool has_errors = false;
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (log, &logs->sides[role]) {
            SD_EACH (count, &(*log)->counts) {
                if (sd_intern(&seen, count->text) == arm->rates.len)
                    sd_push(&arm->rates, rate_of(logs, count->text, count->is_error, alpha));
                has_errors |= count->is_error;
            }
        }
    }
    sd_names_free(&seen);
    return has_errors;
}

void sd_compare_counts(struct sd_verdict *verdict, size_t number)
{
    struct sd_arm *arm = &verdict->arms.at[number];
    if (arm->runs == 0 || !verdict->runs.at[arm->members.at[0]].summary)
        return;
    struct logs logs = gather_logs(verdict, number);
    bool has_errors = add_kinds(&logs, verdict->alpha, arm);
    bool is_soak = logs.long_enough || (logs.with_nccl_lines && logs.timed);
    if (is_soak && !has_errors)
        sd_push(&arm->rates, rate_of(&logs, "NCCL errors", true, verdict->alpha));
    if ((is_soak || has_errors) && !logs.with_nccl_lines)
        sd_warn(&verdict->warnings, "errors-unlogged",
                "some logs hold no line of NCCL's, so their lack of errors may mean only that "
                "logging was off; set NCCL_DEBUG=WARN for every run");
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&logs.sides[role]);
}
