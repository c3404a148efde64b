#include "formats/logs/stamp.h"

#include "formats/base/words.h"

enum {
    REACH = 96, /* a date further in belongs to the message */
    LENGTH = 19,
    FIRST_COLON = 13,
};

static int two_digits(const char *at)
{
    return sd_is_digit(at[0]) && sd_is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : -1;
}

/* For the years 2000 to 2099, in which every fourth is a leap year. */
static double time_at(const char *at)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    if (at[0] != '2' || at[1] != '0' || (at[4] != '-' && at[4] != '/') || at[7] != at[4] ||
        at[16] != ':')
        return 0;
    int year = two_digits(at + 2), month = two_digits(at + 5), day = two_digits(at + 8);
    int hour = two_digits(at + 11), minute = two_digits(at + 14), second = two_digits(at + 17);
    if (year < 0 || month < 1 || month > 12 || day < 1 || hour < 0 || minute < 0 || second < 0)
        return 0;
    int leap_days = (year + 3) / 4 + (year % 4 == 0 && month > 2);
    int days = 10957 + year * 365 + leap_days + days_before[month - 1] + day - 1;
    return days * 86400.0 + hour * 3600 + minute * 60 + second;
}

double sd_stamp_in(struct sd_slice line)
{
    if (line.len < LENGTH)
        return 0;
    const char *end = line.at + SD_MIN(line.len - LENGTH, REACH) + FIRST_COLON + 1;
    for (const char *at = line.at + FIRST_COLON; (at = memchr(at, ':', (size_t)(end - at))); at++) {
        double time = time_at(at - FIRST_COLON);
        if (time)
            return time;
    }
    return 0;
}
