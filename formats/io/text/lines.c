#include "formats/io/text/lines.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

#include "formats/base/words.h"

enum {
    BLOCK_BYTES = 128 * 1024,
    CACHE_LINE_BYTES = 64,
    ESCAPE = 0x1b,
};

/* Turns blocks of an input into UTF-8 whose lines end with LF. */
struct decoder {
    bool is_utf16;
    iconv_t utf16;
    struct sd_text wide; /* UTF-16 that is not yet converted */
    size_t mark_bytes;   /* of a UTF-8 byte order mark, while it is still to come */
    size_t holes;        /* runs of NUL bytes */
    bool after_cr;
};

struct sd_lines {
    struct sd_input *input;
    struct decoder decoder;
    SD_VEC(char) buffer;
    size_t start; /* of the next line */
    int64_t number;
    int blocks_of_nothing;
    bool at_end, unfinished, has_escapes, has_hard_spaces;
};

/* Only a byte order mark says that a file is UTF-16. Other bytes pass as they are. */
static struct decoder decoder_for(struct sd_slice head)
{
    struct decoder decoder = {.mark_bytes = sd_slice_starts(head, "\xef\xbb\xbf") ? 3 : 0};
    if (sd_slice_starts(head, "\xff\xfe") || sd_slice_starts(head, "\xfe\xff")) {
        decoder.utf16 = iconv_open("UTF-8", "UTF-16");
        decoder.is_utf16 = (intptr_t)decoder.utf16 != -1;
    }
    return decoder;
}

static void decoder_free(struct decoder *decoder)
{
    if (decoder->is_utf16)
        iconv_close(decoder->utf16);
    free(decoder->wide.at);
}

static size_t narrow(struct decoder *decoder, char *block, size_t len)
{
    sd_text_add(&decoder->wide, block, len);
    char *from = decoder->wide.at;
    char *to = block;
    size_t left = decoder->wide.len;
    size_t room = 2 * len + 8;
    while (iconv(decoder->utf16, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ) {
        from += 2;
        left -= 2;
    }
    memmove(decoder->wide.at, from, left);
    decoder->wide.len = left;
    return (size_t)(to - block);
}

static size_t drop_nuls(struct decoder *decoder, char *block, size_t len)
{
    char *to = memchr(block, 0, len);
    if (!to)
        return len;
    for (const char *from = to; from < block + len; from++)
        if (*from)
            *to++ = *from;
        else
            decoder->holes += from + 1 == block + len || from[1];
    return (size_t)(to - block);
}

static size_t unify_line_ends(struct decoder *decoder, char *block, size_t len)
{
    char *to = block;
    for (char *from = block, *end = block + len; from < end;) {
        from += decoder->after_cr && *from == '\n';
        char *cr = memchr(from, '\r', (size_t)(end - from));
        size_t kept = (size_t)((cr ? cr + 1 : end) - from);
        if (cr)
            *cr = '\n';
        if (to != from)
            memmove(to, from, kept);
        to += kept;
        from += kept;
        decoder->after_cr = cr != NULL;
    }
    return (size_t)(to - block);
}

/* Works in place, and needs room for 2 * len + 8 bytes. Returns the new length. */
static size_t decode(struct decoder *decoder, char *block, size_t len)
{
    if (decoder->mark_bytes) {
        len -= SD_MIN(len, decoder->mark_bytes);
        memmove(block, block + decoder->mark_bytes, len);
        decoder->mark_bytes = 0;
    }
    if (decoder->is_utf16)
        len = narrow(decoder, block, len);
    return unify_line_ends(decoder, block, drop_nuls(decoder, block, len));
}

size_t sd_strip_colours(char *text, size_t len)
{
    char *to = memchr(text, ESCAPE, len);
    if (!to)
        return len;
    for (const char *from = to, *end = text + len; from < end;) {
        if (*from == ESCAPE && end - from > 2 && from[1] == '[') {
            const char *last = from + 2;
            while (last + 1 < end && (sd_is_digit(*last) || *last == ';' || *last == '?'))
                last++;
            if (sd_is_letter(*last)) {
                from = last + 1;
                continue;
            }
        }
        *to++ = *from++;
    }
    return (size_t)(to - text);
}

/* Text copied from a web page has no-break spaces where the program printed plain ones. */
static size_t replace_no_break_spaces(char *text, size_t len)
{
    char *to = text;
    for (size_t i = 0; i < len; i++) {
        bool is_hard = text[i] == '\xc2' && i + 1 < len && text[i + 1] == '\xa0';
        *to++ = is_hard ? ' ' : text[i];
        i += is_hard;
    }
    return (size_t)(to - text);
}

struct sd_lines *sd_lines_open(struct sd_input *input)
{
    struct sd_lines *lines = sd_alloc(1, sizeof *lines);
    lines->input = input;
    lines->decoder = decoder_for(sd_input_head(input));
    sd_reserve(&lines->buffer, 1);
    return lines;
}

void sd_lines_close(struct sd_lines *lines)
{
    if (!lines)
        return;
    decoder_free(&lines->decoder);
    sd_vec_free(&lines->buffer);
    free(lines);
}

/* Moves what is unread to the front, so that it ends on a cache line; blocks.c says why. */
static void make_room(struct sd_lines *lines)
{
    size_t unread = lines->buffer.len - lines->start;
    if (lines->start >= CACHE_LINE_BYTES) {
        size_t start = -((uintptr_t)lines->buffer.at + unread) % CACHE_LINE_BYTES;
        memmove(lines->buffer.at + start, lines->buffer.at + lines->start, unread);
        lines->start = start;
        lines->buffer.len = start + unread;
    }
    sd_reserve(&lines->buffer, lines->buffer.len + 2 * (size_t)BLOCK_BYTES + 8);
}

static int refill(struct sd_lines *lines, struct sd_error *err)
{
    make_room(lines);
    char *block = lines->buffer.at + lines->buffer.len;
    ssize_t got = sd_input_read(lines->input, block, BLOCK_BYTES, err);
    if (got < 0)
        return -1;
    size_t len = decode(&lines->decoder, block, (size_t)got);
    lines->at_end = got < BLOCK_BYTES;
    lines->has_escapes = lines->has_escapes || memchr(block, ESCAPE, len);
    lines->has_hard_spaces = lines->has_hard_spaces || memchr(block, 0xa0, len);
    lines->buffer.len += len;
    /* A crash can leave a hole of NULs in a log, but not an endless one. */
    lines->blocks_of_nothing = len ? 0 : lines->blocks_of_nothing + 1;
    if (lines->blocks_of_nothing > SD_DOCUMENT_LIMIT / BLOCK_BYTES)
        return sd_fail(err, "line %" PRId64 ": more than %d MiB of NUL bytes", lines->number + 1,
                       SD_DOCUMENT_LIMIT >> 20);
    return 0;
}

int sd_lines_next(struct sd_lines *lines, struct sd_slice *line, struct sd_error *err)
{
    for (size_t searched = 0;;) {
        char *start = lines->buffer.at + lines->start;
        size_t unread = lines->buffer.len - lines->start;
        char *end = memchr(start + searched, '\n', unread - searched);
        size_t len = end ? (size_t)(end - start) : unread;
        if (len > SD_LINE_LIMIT)
            return sd_fail(err, "line %" PRId64 " is longer than %d MiB", lines->number + 1,
                           SD_LINE_LIMIT >> 20);
        if (end || lines->at_end) {
            if (!end && (unread == 0 || sd_input_is_cut(lines->input)))
                return 0;
            lines->start += len + (end != NULL);
            lines->unfinished = !end;
            lines->number++;
            len = lines->has_escapes ? sd_strip_colours(start, len) : len;
            len = lines->has_hard_spaces ? replace_no_break_spaces(start, len) : len;
            *line = (struct sd_slice){start, len};
            return 1;
        }
        searched = unread;
        if (refill(lines, err) < 0)
            return -1;
    }
}

int64_t sd_lines_number(const struct sd_lines *lines)
{
    return lines->number;
}

bool sd_lines_unfinished(const struct sd_lines *lines)
{
    return lines->unfinished;
}

int sd_lines_rest(struct sd_lines *lines, size_t padding, struct sd_slice *text,
                  struct sd_error *err)
{
    while (!lines->at_end) {
        if (refill(lines, err) < 0)
            return -1;
        if (lines->buffer.len > SD_DOCUMENT_LIMIT)
            return sd_fail(err, "the document is larger than %d MiB", SD_DOCUMENT_LIMIT >> 20);
    }
    sd_reserve(&lines->buffer, lines->buffer.len + padding);
    memset(lines->buffer.at + lines->buffer.len, 0, padding);
    *text = (struct sd_slice){lines->buffer.at + lines->start, lines->buffer.len - lines->start};
    lines->start = lines->buffer.len;
    return 0;
}

static bool is_binary(struct sd_slice text)
{
    size_t controls = 0;
    size_t len = SD_MIN(text.len, 4096);
    for (size_t i = 0; i < len; i++) {
        unsigned char c = (unsigned char)text.at[i];
        controls += c < '\a' || (c > '\r' && c < ' ' && c != ESCAPE);
    }
    return controls > 1 + len / 50;
}

struct sd_text sd_head_text(struct sd_slice head)
{
    struct sd_text text = {.cap = 2 * head.len + 9};
    text.at = sd_resize(NULL, text.cap, 1);
    memcpy(text.at, head.at, head.len);
    struct decoder decoder = decoder_for(head);
    text.len = sd_strip_colours(text.at, decode(&decoder, text.at, head.len));
    if (memchr(text.at, 0xa0, text.len))
        text.len = replace_no_break_spaces(text.at, text.len);
    decoder_free(&decoder);
    if (is_binary((struct sd_slice){text.at, text.len}) || decoder.holes > 1 + text.len / 8)
        text.len = 0;
    text.at[text.len] = 0;
    return text;
}

const char *sd_hint_for_nuls(struct sd_slice head)
{
    return memchr(head.at, 0, SD_MIN(head.len, 8)) && !sd_slice_starts(head, "\xff\xfe") &&
                   !sd_slice_starts(head, "\xfe\xff")
               ? "; it has NUL bytes, so if it is UTF-16 text, save it as UTF-8"
               : "";
}

bool sd_take_line(struct sd_slice *text, struct sd_slice *line)
{
    if (!text->len)
        return false;
    const char *end = memchr(text->at, '\n', text->len);
    *line = end ? sd_slice_between(text->at, end) : *text;
    sd_skip(text, line->len + (end != NULL));
    return true;
}
