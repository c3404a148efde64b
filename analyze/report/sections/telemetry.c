/* The GPUs' clocks, throttling and energy. */
#include <math.h>

#include "analyze/report/sections.h"

static struct sd_figure megahertz(double mhz)
{
    return sd_figure("%s MHz", sd_count(round(mhz)).text);
}

static struct sd_figure joules(double energy)
{
    return energy < 1000 ? sd_figure("%.4g J", energy)
                         : sd_figure("%s J", sd_count(round(energy)).text);
}

/* Over several runs it is a mean. */
static struct sd_figure processes(double count)
{
    return sd_figure("%.3g", count);
}

static const struct {
    const char *key, *label;
    struct sd_figure (*show)(double value);
} figures[SD_TELEMETRY_FIGURES] = {
    [SD_SM_MHZ] = {"sm_mhz", "median SM clock", megahertz},
    [SD_THROTTLED_SHARE] = {"throttled_share", "throttled for power or heat", sd_share},
    [SD_JOULES_PER_STEP] = {"joules_per_step", "energy per GPU and step", joules},
    [SD_OTHER_PROCESSES] = {"other_processes", "other processes on a GPU", processes},
};

static bool has_telemetry(const struct sd_summary *summary)
{
    bool has_any = false;
    for (size_t i = 0; i < SD_TELEMETRY_FIGURES; i++)
        has_any |= !isnan(summary->telemetry[i]);
    return has_any;
}

static bool is_compared(const struct sd_diff *diff, size_t figure)
{
    return !isnan(diff->telemetry[figure].base) && !isnan(diff->telemetry[figure].new);
}

static bool any_is_compared(const struct sd_diff *diff)
{
    bool has_any = false;
    for (size_t i = 0; i < SD_TELEMETRY_FIGURES; i++)
        has_any |= is_compared(diff, i);
    return has_any;
}

static cJSON *add_telemetry(cJSON *json, bool is_known)
{
    if (!is_known)
        sd_json_add_null(json, "telemetry");
    return is_known ? sd_json_add_object(json, "telemetry") : NULL;
}

static void add_summary(cJSON *parent, const struct sd_summary *summary)
{
    cJSON *json = add_telemetry(parent, has_telemetry(summary));
    for (size_t i = 0; json && i < SD_TELEMETRY_FIGURES; i++)
        sd_json_add_real(json, figures[i].key, summary->telemetry[i]);
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (!has_telemetry(summary))
        return;
    struct sd_grid *grid = sd_add_grid(document, "while the GPUs were busy|>value");
    for (size_t i = 0; i < SD_TELEMETRY_FIGURES; i++) {
        if (isnan(summary->telemetry[i]))
            continue;
        sd_put(grid, figures[i].label);
        sd_put(grid, figures[i].show(summary->telemetry[i]).text);
    }
}

static void add_change(cJSON *parent, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    cJSON *json = add_telemetry(parent, any_is_compared(diff));
    for (size_t i = 0; json && i < SD_TELEMETRY_FIGURES; i++)
        sd_json_add_pair(json, figures[i].key, diff->telemetry[i]);
}

void sd_say_machine_causes(struct sd_document *document, const struct sd_diff *diff)
{
    if (sd_warned(&diff->warnings, SD_WARN_SHARED_GPU))
        sd_say_more(document, "Another process was on a GPU, which may explain the difference.");
    if (!sd_warned(&diff->warnings, SD_WARN_DIFFERENT_CLOCKS))
        return;
    struct sd_pair clock = diff->telemetry[SD_SM_MHZ];
    bool is_better = (diff->change_pct > 0) == (diff->base->steps.direction == SD_HIGHER_IS_BETTER);
    /* A clock that moved against the change is not its cause, so the warning is enough. */
    if (!isnan(diff->change_pct) && is_better != (clock.new > clock.base))
        return;
    sd_say_more(document, "The SM clock %s from %s to %s, which may explain some of it.",
                clock.new > clock.base ? "rose" : "fell", megahertz(clock.base).text,
                megahertz(clock.new).text);
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if (!any_is_compared(diff))
        return;
    struct sd_grid *grid = sd_add_sides_grid(document, "while the GPUs were busy", sides, "");
    for (size_t i = 0; i < SD_TELEMETRY_FIGURES; i++) {
        if (!is_compared(diff, i))
            continue;
        sd_put(grid, figures[i].label);
        sd_put(grid, figures[i].show(diff->telemetry[i].base).text);
        sd_put(grid, figures[i].show(diff->telemetry[i].new).text);
    }
}

const struct sd_section sd_telemetry_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
