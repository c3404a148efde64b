#include "formats/io/json/value.h"

#include <endian.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "formats/base/words.h"

enum {
    MOST_DIGITS = 19,
    LARGEST_EXPONENT = 1 << 28,
};

static bool eight_digits(const char *at, uint64_t *number)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030U;
    if ((word | (word + 0x7676767676767676U)) & 0x8080808080808080U)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *number = (word * 10000 + (word >> 32)) & 0xffffffffU;
    return true;
}

/* The fast path, for what profilers nearly always write: no sign, exponent or rounding. */
static bool scale_plain(struct sd_slice text, int shift, int64_t *result)
{
    const char *at = text.at;
    const char *end = at + text.len;
    uint64_t number = 0;
    for (uint64_t eight; end - at >= 8 && eight_digits(at, &eight); at += 8)
        number = number * 100000000 + eight;
    for (; at < end && sd_is_digit(*at); at++)
        number = number * 10 + (uint64_t)(*at - '0');
    if (at == text.at || at - text.at + shift > MOST_DIGITS)
        return false;
    if (at < end && *at == '.')
        at++;
    for (; shift > 0; shift--)
        number = number * 10 + (at < end && sd_is_digit(*at) ? (uint64_t)(*at++ - '0') : 0);
    *result = (int64_t)(number & INT64_MAX);
    return at == end && number <= INT64_MAX;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && sd_is_digit(*at))
        at++;
    return at;
}

static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (*at != 'e' && *at != 'E')
        return false;
    bool negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end && *exponent < LARGEST_EXPONENT; at++)
        *exponent = *exponent * 10 + (*at - '0');
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

static bool scale_any(struct sd_slice text, int shift, int64_t *result)
{
    const char *end = text.at + text.len;
    bool negative = text.len && *text.at == '-';
    const char *at = text.at + negative;
    const char *point = skip_digits(at, end);
    const char *last = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    int64_t exponent;
    if (point == at || !read_exponent(last, end, &exponent))
        return false;
    int64_t number = 0;
    int64_t wanted = point - at + shift + exponent;
    for (; wanted >= 0 && (at < last || number); wanted--) {
        at += at == point && at < last;
        int digit = at < last ? *at++ - '0' : 0;
        if (wanted && __builtin_mul_overflow(number, 10, &number))
            return false;
        if (__builtin_add_overflow(number, wanted ? digit : digit >= 5, &number))
            return false;
    }
    *result = negative ? -number : number;
    return true;
}

bool sd_json_scaled(struct sd_slice text, int shift, int64_t *result)
{
    return text.len && (scale_plain(text, shift, result) || scale_any(text, shift, result));
}

/* Returns the code unit of \uXXXX, or 0. */
static uint32_t code_unit(const char *at, const char *end)
{
    char digits[5] = {0};
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return 0;
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

static void add_utf8(struct sd_text *text, uint32_t code)
{
    utf8proc_uint8_t bytes[4];
    sd_text_add(text, bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
}

/* Adds what the backslash at `at` stands for, and returns the bytes that it took. */
static size_t add_escape(struct sd_text *text, const char *at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at + 1 < end && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        sd_text_add(text, &meanings[letter - letters], 1);
        return 2;
    }
    uint32_t code = code_unit(at, end);
    uint32_t low = code >> 10 == 0xd800 >> 10 ? code_unit(at + 6, end) : 0;
    if (low >> 10 == 0xdc00 >> 10) {
        add_utf8(text, 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)));
        return 12;
    }
    add_utf8(text, code ? code : '\\');
    return code ? 6 : 1;
}

struct sd_slice sd_json_text(struct sd_json_value value, struct sd_text *scratch)
{
    if (value.kind != SD_JSON_ESCAPED)
        return value.text;
    const char *at = value.text.at;
    const char *end = at + value.text.len;
    scratch->len = 0;
    for (const char *backslash; (backslash = memchr(at, '\\', (size_t)(end - at)));) {
        sd_text_add(scratch, at, (size_t)(backslash - at));
        at = backslash + add_escape(scratch, backslash, end);
    }
    sd_text_add(scratch, at, (size_t)(end - at));
    return (struct sd_slice){scratch->at, scratch->len};
}

char *sd_json_dup(struct sd_json_value value)
{
    bool is_string = value.kind == SD_JSON_STRING || value.kind == SD_JSON_ESCAPED;
    if (!is_string && (value.kind != SD_JSON_WORD || !sd_is_digit(*value.text.at)))
        return NULL;
    struct sd_text scratch = {0};
    char *copy = sd_slice_dup(sd_json_text(value, &scratch));
    free(scratch.at);
    return copy;
}
