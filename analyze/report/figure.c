#include "analyze/report/figure.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "formats/model/unknown.h"

static const struct sd_figure UNKNOWN = {"-"};

struct sd_figure sd_figure(const char *format, ...)
{
    struct sd_figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

double sd_real(int64_t value)
{
    return value == SD_UNKNOWN ? NAN : (double)value;
}

static int decimals_for(double value, int digits, int most)
{
    if (!isfinite(value) || value == 0)
        return 0;
    int decimals = digits - 1 - (int)floor(log10(fabs(value)));
    return SD_MAX(0, SD_MIN(decimals, most));
}

/* Formats a number with commas between the thousands, and with no sign if it rounds to zero. */
static struct sd_figure number(double value, int decimals, bool with_plus, const char *space,
                               const char *unit)
{
    if (!isfinite(value))
        return UNKNOWN;
    bool huge = fabs(value) >= 1e15;
    char digits[40], grouped[56];
    snprintf(digits, sizeof digits, huge ? "%.*e" : "%.*f", huge ? 2 : decimals, fabs(value));
    size_t whole = strcspn(digits, "."), len = 0;
    for (size_t i = 0; digits[i]; i++) {
        if (i > 0 && i < whole && (whole - i) % 3 == 0)
            grouped[len++] = ',';
        grouped[len++] = digits[i];
    }
    grouped[len] = '\0';
    const char *sign = !strpbrk(digits, "123456789") ? "" : value < 0 ? "-" : with_plus ? "+" : "";
    return sd_figure("%s%s%s%s", sign, grouped, *unit && *unit != '%' ? space : "", unit);
}

static struct sd_scale duration_scale(double ns, int digits)
{
    static const struct sd_scale scales[] = {{1e9, "s"}, {1e6, "ms"}, {1e3, "us"}};
    size_t i = 0;
    while (i + 1 < SD_COUNT(scales) && !(fabs(ns) >= scales[i].divisor))
        i++;
    struct sd_scale scale = scales[i];
    scale.decimals = decimals_for(ns / scale.divisor, digits, 3);
    return scale;
}

struct sd_scale sd_score_scale(double typical, const char *unit)
{
    if (!sd_same(unit, "s"))
        return (struct sd_scale){1, unit ? unit : "", decimals_for(typical, 4, 9)};
    struct sd_scale scale = duration_scale(typical * 1e9, 5);
    scale.divisor /= 1e9;
    return scale;
}

struct sd_scale sd_time_scale(double largest_ns)
{
    return duration_scale(largest_ns, 4);
}

struct sd_scale sd_byte_scale(double largest)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    struct sd_scale scale = {1, units[0], 0};
    for (size_t i = 1; i < SD_COUNT(units) && fabs(largest) >= scale.divisor * 1024; i++) {
        scale.divisor *= 1024;
        scale.unit = units[i];
        scale.decimals = decimals_for(largest / scale.divisor, 4, 2);
    }
    return scale;
}

struct sd_figure sd_scaled(double value, struct sd_scale scale)
{
    return number(value / scale.divisor, scale.decimals, false, " ", scale.unit);
}

struct sd_figure sd_scaled_change(double value, struct sd_scale scale)
{
    return number(value / scale.divisor, scale.decimals, true, " ", scale.unit);
}

struct sd_figure sd_score(double value, const char *unit)
{
    return sd_scaled(value, sd_score_scale(value, unit));
}

struct sd_figure sd_time(double ns)
{
    return sd_scaled(ns, sd_time_scale(ns));
}

struct sd_figure sd_time_change(double ns)
{
    return sd_scaled_change(ns, sd_time_scale(ns));
}

struct sd_figure sd_bytes(double bytes)
{
    return sd_scaled(bytes, sd_byte_scale(bytes));
}

struct sd_figure sd_bytes_change(double bytes)
{
    return sd_scaled_change(bytes, sd_byte_scale(bytes));
}

struct sd_figure sd_size(double bytes)
{
    struct sd_scale scale = sd_byte_scale(bytes);
    if (fmod(bytes, scale.divisor) == 0)
        scale.decimals = 0;
    return sd_scaled(bytes, scale);
}

struct sd_figure sd_count(double count)
{
    bool whole = fabs(count - round(count)) <= 1e-9 * fabs(count);
    return number(count, whole ? 0 : decimals_for(count, fabs(count) < 1 ? 2 : 3, 6), false, "",
                  "");
}

struct sd_figure sd_ordinal(int64_t number)
{
    return number == SD_UNKNOWN ? UNKNOWN : sd_figure("%" PRId64, number);
}

static int percent_decimals(double percent)
{
    return fabs(percent) < 100 ? 2 : fabs(percent) < 1000 ? 1 : 0;
}

struct sd_figure sd_percent(double percent)
{
    return number(percent, percent_decimals(percent), false, "", "%");
}

struct sd_figure sd_percent_change(double percent)
{
    return number(percent, percent_decimals(percent), true, "", "%");
}

struct sd_figure sd_share(double share)
{
    if (share > 0 && share < 0.001)
        return sd_figure("<0.1%%");
    if (share > 0.999 && share < 1)
        return sd_figure(">99.9%%");
    return number(100 * share, 1, false, "", "%");
}

/* The side of zero that a bound lies on decides the verdict, so it must not round to zero. */
static struct sd_figure bound(double percent)
{
    int decimals = SD_MAX(percent_decimals(percent), decimals_for(percent, 1, 6));
    return number(percent, decimals, true, "", "%");
}

struct sd_figure sd_percent_interval(double low, double high)
{
    if (!isfinite(low) || !isfinite(high))
        return UNKNOWN;
    return sd_figure("%s to %s", bound(low).text, bound(high).text);
}

struct sd_figure sd_p_value(double p)
{
    return p < 0.001 ? sd_figure("<0.001") : number(p, 3, false, "", "");
}

struct sd_figure sd_step_range(int64_t first, int64_t last)
{
    if (first == last)
        return sd_figure("step %" PRId64, first);
    return sd_figure("steps %" PRId64 " to %" PRId64, first, last);
}
