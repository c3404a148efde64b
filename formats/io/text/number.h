/* Numbers as programs print them and as people save them, whatever the locale of the process. */
#ifndef SD_IO_TEXT_NUMBER_H
#define SD_IO_TEXT_NUMBER_H

#include <stdint.h>

#include "formats/base/words.h"

struct sd_number {
    double value;      /* finite, unless the function that gave it says otherwise */
    double resolution; /* one unit of its last digit: 0.01 for 3.20; 0 if it was not rounded */
};

extern const double sd_powers_of_ten[23];

/* The fast path for most numbers of a long log: up to 15 digits and at most one point. */
static inline bool sd_is_short_number(struct sd_slice text, struct sd_number *number)
{
    const char *at = text.at, *end = sd_slice_end(text);
    if (text.len > 15 || !sd_is_digit(sd_peek(text)))
        return false;
    int64_t digits = 0;
    for (; at < end && sd_is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    *number = (struct sd_number){(double)digits, 1};
    if (at == end || *at++ != '.')
        return at == end && sd_is_digit(at[-1]);
    double power = sd_powers_of_ten[end - at];
    for (; at < end && sd_is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    *number = (struct sd_number){(double)digits / power, 1 / power};
    return at == end;
}

/* These take a plain number, such as -1.5e3, off the front of `text`, or leave it as it is. */
bool sd_take_number(struct sd_slice *text, struct sd_number *number);
/* Takes NaN or an infinity, as any language prints them. */
bool sd_take_not_finite(struct sd_slice *text, struct sd_number *number);
/* Also takes commas between groups of three digits: 10,550. */
bool sd_take_grouped(struct sd_slice *text, struct sd_number *number);

/* Takes digits only, and at most 18 of them. */
static inline bool sd_take_digits(struct sd_slice *text, int64_t *value)
{
    size_t count = 0;
    int64_t sum = 0;
    for (; count < text->len && sd_is_digit(text->at[count]); count++) {
        if (count == 18)
            return false;
        sum = sum * 10 + (text->at[count] - '0');
    }
    if (count)
        *value = sum;
    sd_skip(text, count);
    return count > 0;
}

enum sd_decimal_mark {
    SD_DECIMAL_UNKNOWN,
    SD_DECIMAL_POINT,
    SD_DECIMAL_COMMA,
};

enum sd_spelling {
    SD_NOT_A_NUMBER,
    SD_A_NUMBER,
    SD_AMBIGUOUS_NUMBER, /* 1,234 where the decimal mark is unknown */
};

/*
 * Takes a number in any locale's spelling: 1234.5, 1.234,5, 1 234,5 or 1'234.5. `mark` settles
 * only what the spelling leaves open; where it is unknown, 1.234 has a decimal point.
 */
enum sd_spelling sd_take_local_number(struct sd_slice *text, enum sd_decimal_mark mark,
                                      struct sd_number *number);
/* Returns the decimal mark that the spelling of a leading number proves, if any. */
enum sd_decimal_mark sd_decimal_mark_in(struct sd_slice text);

/*
 * Converts a number of units of that size to the base unit. For small units it divides instead of
 * multiplying, which rounds less.
 */
static inline struct sd_number sd_number_times(struct sd_number number, double size)
{
    if (size >= 1)
        return (struct sd_number){number.value * size, number.resolution * size};
    double parts = (double)(int64_t)(1 / size + 0.5);
    return (struct sd_number){number.value / parts, number.resolution / parts};
}

#endif
