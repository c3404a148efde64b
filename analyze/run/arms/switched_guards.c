/*
 * Guards for arms within one run. What is logged for a step, such as its batch, belongs to that
 * step's arm. The model and the memory belong to all arms together.
 */
#include <math.h>

#include "analyze/run/arms/switched.h"
#include "formats/base/words.h"

int sd_check_switched_guards(const sd_strings *guards, struct sd_error *err)
{
    SD_EACH (text, guards) {
        struct sd_slice name;
        struct sd_guard guard;
        if (sd_parse_guard(*text, &name, &guard, err) < 0)
            return -1;
        enum sd_value_role role = sd_meaning_of(name).role;
        bool is_memory =
            guard.is_absolute || role == SD_VALUE_MEMORY || sd_same_name(name, "peak_hbm");
        if (is_memory || role == SD_VALUE_LOSS)
            return sd_fail(err,
                           "--guard %s: arms within one run share %s, so only separate runs can "
                           "compare that; use an ordinary sweep",
                           *text, is_memory ? "their memory" : "one model and its loss");
    }
    return 0;
}

static const struct sd_series *preferred(const sd_series_list *list, enum sd_value_role role)
{
    const struct sd_series *best = NULL;
    SD_EACH (series, list)
        if (series->role == role && (!best || series->preference > best->preference))
            best = series;
    return best;
}

static void measure(struct sd_measurements *all, const struct sd_measured_share *share,
                    const struct sd_series *series, struct sd_metric like)
{
    if (!series)
        return;
    struct sd_series own = sd_series_of_share(series, share->share);
    if (series->role == SD_VALUE_SKIPPED && like.guard.rule == SD_GUARD_WORK)
        SD_EACH (point, &own.points)
            point->value = fmax(0, 1 - point->value);
    like.name = like.name ? like.name : series->metric;
    like.unit = like.unit ? like.unit : "";
    sd_measure_share(all, share, like, &own, SD_BY_MEAN);
    sd_series_free(&own);
}

static void measure_work(struct sd_measurements *all, const struct sd_measured_share *share)
{
    const sd_series_list *others = &share->read->steps.others;
    struct sd_metric like = {.better = SD_HIGHER_IS_BETTER,
                             .use = SD_USE_GUARD,
                             .guard = {SD_GUARD_WORK, SD_BATCH_LIMIT_PCT}};
    SD_EACH (series, others)
        if (series->role == SD_VALUE_RATE && sd_starts_with(series->unit, "tokens"))
            like.guard.fair_metric = series->metric;
    if (sd_is_per_step(all->metrics.at))
        measure(all, share, preferred(others, SD_VALUE_BATCH), like);
    like.name = "updates_per_step";
    like.guard = (struct sd_guard){SD_GUARD_WORK, SD_SKIPPED_LIMIT_PCT};
    measure(all, share, preferred(others, SD_VALUE_SKIPPED), like);
}

/* Only a loss that is wrong in the arm's own steps can show, and never harm to the model. */
static void measure_loss(struct sd_measurements *all, const struct sd_measured_share *share)
{
    const struct sd_series *loss = preferred(&share->read->steps.others, SD_VALUE_LOSS);
    const struct sd_measured_run *run = &all->runs.at[share->run];
    struct sd_measured_arm *arm = &all->arms.at[run->arm];
    if (loss && loss->not_finite > 0 && run->arm != SD_CONTROL_ARM && !arm->defect)
        arm->defect = sd_format("the loss is NaN or infinite in step %lld of %s; all arms train "
                                "one model, so any of them may be the cause",
                                (long long)loss->first_not_finite, run->label);
    measure(all, share, loss,
            (struct sd_metric){"loss", .better = SD_LOWER_IS_BETTER, .use = SD_USE_GUARD,
                               .guard = {SD_GUARD_LOSS, SD_LOSS_TOLERANCE_PCT}});
}

static int measure_asked(struct sd_measurements *all, const struct sd_measured_share *share,
                         const char *text, struct sd_error *err)
{
    struct sd_slice name;
    struct sd_guard guard;
    if (sd_parse_guard(text, &name, &guard, err) < 0)
        return -1;
    struct sd_choices choices = {0};
    SD_EACH (series, &share->read->steps.others) {
        sd_offer(&choices, series->metric);
        if (!sd_same_name(name, series->metric))
            continue;
        measure(
            all, share, series,
            (struct sd_metric){.better = series->direction, .use = SD_USE_GUARD, .guard = guard});
        return 0;
    }
    return sd_fail(err, "--guard: the run has no metric named '%.*s'%s%s", (int)name.len, name.at,
                   choices.count ? "; it has " : "", choices.list);
}

int sd_guard_share(struct sd_measurements *all, const struct sd_measured_share *share,
                   const sd_strings *guards, struct sd_error *err)
{
    measure_work(all, share);
    measure_loss(all, share);
    SD_EACH (text, guards)
        if (measure_asked(all, share, *text, err) < 0)
            return -1;
    return 0;
}
