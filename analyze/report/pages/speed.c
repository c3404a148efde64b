#include "analyze/report/pages/speed.h"

enum sd_rise sd_rise_of(const char *metric, const char *unit, enum sd_direction better)
{
    enum sd_value_role role = metric ? sd_meaning_of(sd_slice_of(metric)).role : SD_VALUE_TIME;
    if (better == SD_LOWER_IS_BETTER && (role == SD_VALUE_TIME || sd_same(unit, "s")))
        return SD_RISE_IS_SLOWER;
    if (better == SD_HIGHER_IS_BETTER && (role == SD_VALUE_RATE || (unit && strstr(unit, "/s"))))
        return SD_RISE_IS_FASTER;
    return SD_RISE_IS_NO_SPEED;
}

const char *sd_speed_word(struct sd_figure change, enum sd_rise rise)
{
    /* A change that rounds to zero has no sign, and an unknown one is a lone dash. */
    bool has_sign = (*change.text == '+' || *change.text == '-') && change.text[1];
    if (rise == SD_RISE_IS_NO_SPEED || !has_sign)
        return NULL;
    return (*change.text == '+') == (rise == SD_RISE_IS_FASTER) ? "faster" : "slower";
}

struct sd_figure sd_with_speed(struct sd_figure change, enum sd_rise rise)
{
    const char *word = sd_speed_word(change, rise);
    return word ? sd_figure("%s (%s)", change.text, word) : change;
}

struct sd_figure sd_speed_field(double change_pct, enum sd_rise rise)
{
    struct sd_figure change = sd_percent_change(change_pct);
    const char *word = sd_speed_word(change, rise);
    return word ? sd_figure("%s %s", change.text, word) : change;
}
