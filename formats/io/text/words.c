#include "formats/io/text/words.h"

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
