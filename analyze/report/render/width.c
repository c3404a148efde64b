#include "analyze/report/render/width.h"

#include <utf8proc.h>

/* The width of the character that `text` starts with; its length in bytes goes to `len`. */
static size_t character_width(const char *text, size_t *len)
{
    utf8proc_int32_t character;
    *len = SD_MAX(sd_utf8_length(text), 1);
    utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)*len, &character);
    return *len == 1 ? 1 : (size_t)utf8proc_charwidth(character);
}

size_t sd_width(struct sd_slice text)
{
    size_t width = 0;
    for (size_t at = 0, len; at < text.len; at += len)
        width += character_width(text.at + at, &len);
    return width;
}

struct sd_slice sd_fitting(struct sd_slice text, size_t width)
{
    size_t at = 0;
    for (size_t used = 0, len; at < text.len; at += len) {
        used += character_width(text.at + at, &len);
        if (used > width && at > 0)
            break;
    }
    return (struct sd_slice){text.at, at};
}

char *sd_abridged(const char *text, size_t width)
{
    struct sd_slice whole = sd_slice_of(text);
    size_t full = sd_width(whole);
    if (full <= width || width < 8)
        return sd_strdup(text);
    size_t tail_width = (width - 3) / 3;
    struct sd_slice head = sd_fitting(whole, width - 3 - tail_width);
    const char *tail = text + sd_fitting(whole, full - tail_width).len;
    if (sd_width(sd_slice_of(tail)) > tail_width)
        tail += sd_utf8_length(tail);
    return sd_format("%.*s...%s", (int)head.len, head.at, tail);
}

char *sd_truncated(const char *text, size_t width)
{
    struct sd_slice whole = sd_slice_of(text);
    if (sd_width(whole) <= width)
        return sd_strdup(text);
    struct sd_slice head = sd_fitting(whole, width - strlen(" ..."));
    const char *space = memrchr(head.at, ' ', head.len);
    if (space && (size_t)(space - text) > head.len / 2)
        head.len = (size_t)(space - text);
    return sd_format("%.*s ...", (int)head.len, head.at);
}
