#include "formats/base/words.h"

#include <strings.h>

bool sd_take_through(struct sd_slice *text, const char *marker)
{
    const char *found = sd_slice_find(*text, marker);
    if (!found)
        return false;
    *text = sd_slice_between(found + strlen(marker), sd_slice_end(*text));
    sd_skip_blanks(text);
    return true;
}

struct sd_slice sd_take_word(struct sd_slice *text)
{
    sd_skip_blanks(text);
    struct sd_slice word = {text->at, 0};
    while (word.len < text->len && !sd_is_blank(word.at[word.len]))
        word.len++;
    sd_skip(text, word.len);
    return word;
}

struct sd_slice sd_take_letters(struct sd_slice *text)
{
    struct sd_slice word = {text->at, 0};
    /* Bytes beyond ASCII count as letters, for the sake of "µs". */
    while (word.len < text->len && (sd_is_letter(word.at[word.len]) || word.at[word.len] & 0x80))
        word.len++;
    sd_skip(text, word.len);
    return word;
}

static bool is_punctuation(char c)
{
    return !sd_is_letter(c) && !sd_is_digit(c) && c != '%' && !(c & 0x80);
}

bool sd_same_name(struct sd_slice name, const char *other)
{
    for (;; other++) {
        while (name.len && is_punctuation(*name.at))
            sd_skip(&name, 1);
        while (*other && is_punctuation(*other))
            other++;
        if (!name.len || !*other)
            return !name.len && !*other;
        if (sd_lower(*name.at) != sd_lower(*other))
            return false;
        sd_skip(&name, 1);
    }
}

bool sd_is_one_of(struct sd_slice name, const char *const *others)
{
    while (*others && !sd_same_name(name, *others))
        others++;
    return *others != NULL;
}

struct unit {
    const char *name;
    double size;
};

static double size_of(struct sd_slice word, const struct unit *units, size_t count)
{
    for (size_t i = 0; word.len && i < count; i++)
        if (sd_lower(*word.at) == *units[i].name && strlen(units[i].name) == word.len &&
            strncasecmp(word.at, units[i].name, word.len) == 0)
            return units[i].size;
    return 0;
}

double sd_seconds_in(struct sd_slice unit)
{
    static const struct unit units[] = {
        {"s", 1},        {"ms", 1e-3},           {"sec", 1},
        {"secs", 1},     {"second", 1},          {"seconds", 1},
        {"msec", 1e-3},  {"millis", 1e-3},       {"milliseconds", 1e-3},
        {"us", 1e-6},    {"\u00b5s", 1e-6},      {"\u03bcs", 1e-6},
        {"usec", 1e-6},  {"microseconds", 1e-6}, {"ns", 1e-9},
        {"nanos", 1e-9}, {"nanoseconds", 1e-9},  {"minutes", 60},
    };
    return size_of(unit, units, SD_COUNT(units));
}

double sd_bytes_in(struct sd_slice unit)
{
    static const struct unit units[] = {
        {"b", 1},        {"bytes", 1}, {"kb", 1e3},     {"kib", 0x1p10},    {"mb", 1e6},
        {"mib", 0x1p20}, {"gb", 1e9},  {"gib", 0x1p30}, {"gigabytes", 1e9}, {"megabytes", 1e6},
    };
    return size_of(unit, units, SD_COUNT(units));
}
