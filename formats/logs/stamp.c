#include "formats/logs/stamp.h"

#include <time.h>

enum {
    REACH = 110, /* a time further in belongs to the message */
    FIRST_YEARLESS = 2,
};

struct date {
    int year, month, day; /* the year is from 2000, or -1 */
};

static int two_digits(const char *at)
{
    return sd_is_digit(at[0]) && sd_is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : -1;
}

/* Reads the date that ends at `end`: "2026-03-04", "03-04", "I0304" or "Mar  4". */
static struct date date_before(const char *end, size_t room)
{
    static const char months[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ";
    struct date date = {-1, -1, two_digits(end - 2)};
    if (end[-3] == '-' || end[-3] == '/') {
        date.month = two_digits(end - 5);
        if (room >= 10 && end[-6] == end[-3] && two_digits(end - 10) == 20)
            date.year = two_digits(end - 8);
        else if (room > 5 && (end[-6] == end[-3] || sd_is_digit(end[-6])))
            date.month = -1;
    } else if (end[-5] && strchr("IWEF", end[-5])) {
        date.month = two_digits(end - 4);
    } else if (room >= 6 && end[-3] == ' ') {
        const char *name = memmem(months, sizeof months, end - 6, 4);
        date.month = name ? (int)(name - months) / 4 + 1 : -1;
        date.day = end[-2] == ' ' && sd_is_digit(end[-1]) ? end[-1] - '0' : date.day;
    }
    return date;
}

static double midnight_of(struct date date, struct sd_stamps *stamps)
{
    int key = (date.year * 100 + date.month) * 100 + date.day;
    if (key == stamps->date)
        return stamps->midnight;
    struct tm parts = {.tm_year = 100 + date.year, .tm_mon = date.month - 1, .tm_mday = date.day};
    if (date.year < 0) {
        stamps->new_years += date.month + 6 < stamps->yearless_month && stamps->new_years < 50;
        stamps->yearless_month = date.month;
        /* Only a line from 29 February shows that the year has one. */
        stamps->leap_days |= date.month == 2 && date.day == 29;
        parts.tm_year = 100 + FIRST_YEARLESS;
        parts.tm_mday += 365 * stamps->new_years + (date.month > 2 ? stamps->leap_days : 0);
    }
    stamps->date = key;
    return stamps->midnight = (double)timegm(&parts);
}

struct sd_number sd_stamp_in(struct sd_slice line, struct sd_stamps *stamps, bool *has_year)
{
    if (line.len < strlen("03-04 10:00:07"))
        return (struct sd_number){0};
    const char *end = line.at + SD_MIN(line.len - strlen("00:07"), REACH);
    for (const char *at = line.at + strlen("03-04 10"); (at = memchr(at, ':', (size_t)(end - at)));
         at++) {
        if (at[3] != ':')
            continue;
        int hour = two_digits(at - 2), minute = two_digits(at + 1), second = two_digits(at + 4);
        struct date date = date_before(at - 3, (size_t)(at - 3 - line.at));
        if (hour < 0 || minute < 0 || second < 0 || date.month < 1 || date.month > 12 ||
            date.day < 1)
            continue;
        struct sd_number time = {midnight_of(date, stamps) + hour * 3600 + minute * 60 + second, 1};
        struct sd_slice rest = sd_slice_between(at + 6, sd_slice_end(line));
        int64_t fraction;
        /* In a table, a comma may just begin the next cell. Python's logging has three digits. */
        bool is_comma = sd_take(&rest, ",");
        if ((is_comma || sd_take(&rest, ".")) && sd_take_digits(&rest, &fraction) &&
            (!is_comma ||
             (rest.at == at + 10 && sd_peek(rest) != ',' && sd_peek(rest) != '.' && rest.len))) {
            time.resolution = 1 / sd_powers_of_ten[rest.at - at - 7];
            time.value += (double)fraction * time.resolution;
        }
        *has_year = date.year >= 0;
        return time;
    }
    return (struct sd_number){0};
}
