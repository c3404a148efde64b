#include "analyze/run/summary/detailed.h"

#include <inttypes.h>

/* The numbers of the disturbed steps that give any of `keys`, or of all of them for no key. */
static struct sd_interval find_steps(const struct sd_run *run, unsigned keys)
{
    struct sd_interval found = {INT64_MAX, -1};
    SD_EACH (profile, &run->profiles)
        SD_EACH (step, profile->steps)
            if (step->is_disturbed && step->number >= 0 && step->number < INT64_MAX &&
                (!keys || step->detailed_keys & keys))
                found = (struct sd_interval){SD_MIN(found.begin, step->number),
                                             SD_MAX(found.end, step->number)};
    return found;
}

struct sd_scoring sd_without_disturbed_steps(const struct sd_run *run, struct sd_scoring scoring)
{
    struct sd_interval steps = find_steps(run, 0);
    scoring.has_disturbed = steps.begin <= steps.end;
    scoring.first_disturbed = steps.begin;
    scoring.last_disturbed = steps.end;
    return scoring;
}

bool sd_cover_detailed_steps(struct sd_coverage *coverage, sd_warnings *warnings)
{
    if (!coverage->run->keys)
        return false;
    struct sd_interval steps = find_steps(coverage->run, coverage->run->keys);
    if (steps.begin > steps.end)
        return false;
    *coverage = (struct sd_coverage){coverage->run, .first = steps.begin, .last = steps.end,
                                     .takes_incomplete = true, .takes_detailed = true};
    sd_warn(warnings, SD_WARN_OPS_STEPS,
            "the GPU figures are those of steps %" PRId64 " to %" PRId64
            ", which --ops recorded and slowed, so their idle time is too high; leave out --by for "
            "the idle time of the scored steps",
            steps.begin, steps.end);
    return true;
}
