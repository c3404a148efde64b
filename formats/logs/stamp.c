#include "formats/logs/stamp.h"

#include <time.h>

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

static double time_at(const char *at, struct sd_stamps *stamps)
{
    if (at[0] != '2' || at[1] != '0' || (at[4] != '-' && at[4] != '/') || at[7] != at[4] ||
        at[16] != ':')
        return 0;
    int year = two_digits(at + 2), month = two_digits(at + 5), day = two_digits(at + 8);
    int hour = two_digits(at + 11), minute = two_digits(at + 14), second = two_digits(at + 17);
    if (year < 0 || month < 1 || month > 12 || day < 1 || hour < 0 || minute < 0 || second < 0)
        return 0;
    int date = (year * 100 + month) * 100 + day;
    if (date != stamps->date)
        *stamps = (struct sd_stamps){
            date, timegm(&(struct tm){.tm_year = 100 + year, .tm_mon = month - 1, .tm_mday = day})};
    return (double)stamps->midnight + hour * 3600 + minute * 60 + second;
}

double sd_stamp_in(struct sd_slice line, struct sd_stamps *stamps)
{
    if (line.len < LENGTH)
        return 0;
    const char *end = line.at + SD_MIN(line.len - LENGTH, REACH) + FIRST_COLON + 1;
    for (const char *at = line.at + FIRST_COLON; (at = memchr(at, ':', (size_t)(end - at))); at++) {
        double time = time_at(at - FIRST_COLON, stamps);
        if (time)
            return time;
    }
    return 0;
}
