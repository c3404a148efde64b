#include "formats/io/text/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/base/words.h"

enum {
    /* Digits after so many are ignored. */
    DECIDING_DIGITS = 1100,
};

/* The number is its digits, read as one integer, times ten to the `exponent`. */
struct decimal {
    struct sd_slice spelling; /* the digits, among points and marks between thousands */
    size_t count;
    uint64_t digits; /* only the first few, if there are many */
    int64_t exponent;
    bool negative;
};

/* These are exact, so up to 15 digits convert just as strtod would convert them. */
const double sd_powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static double times_power_of_ten(double value, int64_t exponent)
{
    size_t size = (size_t)(exponent < 0 ? -exponent : exponent);
    double power =
        size < SD_COUNT(sd_powers_of_ten) ? sd_powers_of_ten[size] : pow(10, (double)size);
    return exponent < 0 ? value / power : value * power;
}

static inline size_t add_digits(struct sd_slice *text, struct decimal *decimal, bool is_fraction)
{
    size_t count = 0;
    for (; count < text->len && sd_is_digit(text->at[count]); count++)
        if (decimal->digits < UINT64_MAX / 10)
            decimal->digits = decimal->digits * 10 + (uint64_t)(text->at[count] - '0');
    decimal->count += count;
    decimal->exponent -= is_fraction ? (int64_t)count : 0;
    sd_skip(text, count);
    return count;
}

static inline bool take_sign(struct sd_slice *text)
{
    return !sd_take(text, "+") && (sd_take(text, "-") || sd_take(text, "\u2212"));
}

/*
 * Python logs 17 digits, for which strtod is slow. A long double holds them exactly, and rounding
 * its quotient again is right unless that lies just between two doubles.
 */
static bool divide_wide(const struct decimal *decimal, double *value)
{
    if (LDBL_MANT_DIG < 64 || decimal->digits >= UINT64_MAX / 10 || decimal->exponent > 0 ||
        -decimal->exponent >= (int)SD_COUNT(sd_powers_of_ten))
        return false;
    long double quotient = (long double)decimal->digits / sd_powers_of_ten[-decimal->exponent];
    *value = (double)quotient;
    long double mirrored = 2 * quotient - *value;
    return quotient == *value || mirrored != (double)mirrored;
}

/* Returns the nearest double. strtod gets no decimal point, so the locale does not matter. */
static double magnitude_of(const struct decimal *decimal)
{
    double value;
    if (decimal->digits <= UINT64_C(1) << 53 &&
        llabs(decimal->exponent) < (int)SD_COUNT(sd_powers_of_ten))
        return times_power_of_ten((double)decimal->digits, decimal->exponent);
    if (divide_wide(decimal, &value))
        return value;
    char plain[DECIDING_DIGITS + 24];
    size_t len = 0;
    for (size_t i = 0; i < decimal->spelling.len && len < DECIDING_DIGITS; i++)
        if (sd_is_digit(decimal->spelling.at[i]))
            plain[len++] = decimal->spelling.at[i];
    snprintf(plain + len, sizeof plain - len, "e%lld",
             (long long)decimal->exponent + (long long)(decimal->count - len));
    return strtod(plain, NULL);
}

static inline bool finish(struct sd_slice *text, struct decimal decimal, struct sd_number *number)
{
    decimal.spelling = sd_slice_between(decimal.spelling.at, text->at);
    if ((sd_peek(*text) | 0x20) == 'e') {
        struct sd_slice rest = {text->at + 1, text->len - 1};
        bool negative = take_sign(&rest);
        int64_t exponent;
        if (sd_take_digits(&rest, &exponent)) {
            decimal.exponent += negative ? -exponent : exponent;
            *text = rest;
        }
    }
    double size = magnitude_of(&decimal);
    *number = (struct sd_number){decimal.negative ? -size : size,
                                 times_power_of_ten(1, decimal.exponent)};
    return isfinite(size);
}

/* Returns the length of a thousands separator other than `point`, if three digits follow it. */
static size_t group_mark(struct sd_slice text, char point)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u202f", "\u2009", "\u2019"};
    for (size_t i = 0; text.len > 3 && i < SD_COUNT(marks); i++) {
        struct sd_slice rest = text;
        if (*marks[i] == point || !sd_take(&rest, marks[i]))
            continue;
        const char *digits = rest.at;
        int64_t group;
        return sd_take_digits(&rest, &group) && rest.at == digits + 3 ? strlen(marks[i]) : 0;
    }
    return 0;
}

enum grouping {
    UNGROUPED,
    BY_COMMAS,
    BY_ANY_MARK,
};

static inline bool take_spelled(struct sd_slice *text, char point, enum grouping grouping,
                                struct sd_number *number)
{
    struct sd_slice rest = *text;
    struct decimal decimal = {.spelling = *text, .negative = take_sign(&rest)};
    size_t count = add_digits(&rest, &decimal, false);
    if (grouping != UNGROUPED && count <= 3 && decimal.digits > 0) {
        size_t mark;
        while ((grouping == BY_ANY_MARK || sd_peek(rest) == ',') &&
               (mark = group_mark(rest, point))) {
            sd_skip(&rest, mark);
            add_digits(&rest, &decimal, false);
        }
    }
    if (sd_peek(rest) == point && (point == '.' || (rest.len > 1 && sd_is_digit(rest.at[1])))) {
        sd_skip(&rest, 1);
        count += add_digits(&rest, &decimal, true);
    }
    if (count == 0 || !finish(&rest, decimal, number))
        return false;
    *text = rest;
    return true;
}

/* The fast path for nearly every number: digits and a point, with no sign or exponent. */
static inline bool take_common(struct sd_slice *text, struct sd_number *number)
{
    const char *at = text->at, *end = sd_slice_end(*text), *point = NULL;
    uint64_t digits = 0;
    for (; at < end && sd_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    if (at == text->at || (end - at > 1 && *at == ',' && sd_is_digit(at[1])))
        return false;
    if (at < end && *at == '.')
        for (point = ++at; at < end && sd_is_digit(*at); at++)
            digits = digits * 10 + (uint64_t)(*at - '0');
    if (at - text->at > 19 || (at < end && (*at | 0x20) == 'e'))
        return false;
    int64_t decimals = point ? at - point : 0;
    double value = (double)(int64_t)digits / sd_powers_of_ten[decimals];
    if (digits > UINT64_C(1) << 53 &&
        !divide_wide(&(struct decimal){.digits = digits, .exponent = -decimals}, &value))
        return false;
    *number = (struct sd_number){value, 1 / sd_powers_of_ten[decimals]};
    *text = sd_slice_between(at, end);
    return true;
}

bool sd_take_number(struct sd_slice *text, struct sd_number *number)
{
    return take_common(text, number) || take_spelled(text, '.', UNGROUPED, number);
}

bool sd_take_not_finite(struct sd_slice *text, struct sd_number *number)
{
    static const char *const words[] = {"nan", "inf", "infinity", NULL};
    struct sd_slice rest = *text;
    take_sign(&rest);
    if (!sd_is_one_of(sd_take_letters(&rest), words))
        return false;
    *number = (struct sd_number){NAN, 0};
    *text = rest;
    return true;
}

bool sd_take_grouped(struct sd_slice *text, struct sd_number *number)
{
    return take_common(text, number) || take_spelled(text, '.', BY_COMMAS, number);
}

/* The leading number, read with each decimal mark. The reading that consumes more is right. */
struct readings {
    struct sd_slice after_point, after_comma;
    struct sd_number with_point, with_comma;
};

static struct readings read_both_ways(struct sd_slice text)
{
    struct readings both = {text, text, {0, 0}, {0, 0}};
    take_spelled(&both.after_point, '.', BY_ANY_MARK, &both.with_point);
    take_spelled(&both.after_comma, ',', BY_ANY_MARK, &both.with_comma);
    return both;
}

static enum sd_decimal_mark proven_mark(const struct readings *both)
{
    if (both->after_point.len == both->after_comma.len)
        return SD_DECIMAL_UNKNOWN;
    return both->after_point.len < both->after_comma.len ? SD_DECIMAL_POINT : SD_DECIMAL_COMMA;
}

enum sd_decimal_mark sd_decimal_mark_in(struct sd_slice text)
{
    struct readings both = read_both_ways(text);
    struct sd_slice rest =
        both.after_point.len < both.after_comma.len ? both.after_point : both.after_comma;
    /* A date, a version or a list says nothing about the decimal mark. */
    return rest.len > 1 && !sd_is_letter(rest.at[0]) && sd_is_digit(rest.at[1])
               ? SD_DECIMAL_UNKNOWN
               : proven_mark(&both);
}

enum sd_spelling sd_take_local_number(struct sd_slice *text, enum sd_decimal_mark mark,
                                      struct sd_number *number)
{
    struct sd_slice plain = *text;
    if (mark != SD_DECIMAL_COMMA && sd_take_number(&plain, number) && plain.len == 0) {
        *text = plain;
        return SD_A_NUMBER;
    }
    struct readings both = read_both_ways(*text);
    if (both.after_point.len == text->len && both.after_comma.len == text->len)
        return SD_NOT_A_NUMBER;
    if (proven_mark(&both) != SD_DECIMAL_UNKNOWN)
        mark = proven_mark(&both);
    else if (mark == SD_DECIMAL_UNKNOWN && both.with_point.value > both.with_comma.value)
        return SD_AMBIGUOUS_NUMBER;
    *text = mark == SD_DECIMAL_COMMA ? both.after_comma : both.after_point;
    *number = mark == SD_DECIMAL_COMMA ? both.with_comma : both.with_point;
    return SD_A_NUMBER;
}
