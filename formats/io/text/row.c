#include "formats/io/text/row.h"

#include "formats/base/words.h"

static inline bool separates(char c, char separator)
{
    return c == separator || (separator == ' ' && c == '\t');
}

static inline struct sd_slice take_plain(struct sd_slice *row, char separator)
{
    struct sd_slice cell = {row->at, 0};
    if (separator != ' ')
        cell.len = sd_span_without(*row, separator);
    while (cell.len < row->len && !separates(cell.at[cell.len], separator))
        cell.len++;
    sd_skip(row, cell.len);
    while (cell.len && sd_is_blank(cell.at[cell.len - 1]))
        cell.len--;
    return cell;
}

/* Copies up to the closing quote. False if there is none. */
static bool take_quoted(struct sd_slice *row, struct sd_text *unquoted)
{
    for (sd_skip(row, 1); row->len; sd_skip(row, 1)) {
        if (sd_take(row, "\"") && sd_peek(*row) != '"')
            return true;
        unquoted->at[unquoted->len++] = *row->at;
    }
    return false;
}

/* Splits a row without quotes or blanks, eight bytes at a time. Returns false for any other. */
static bool split_bare(struct sd_slice row, char separator, sd_cells *cells)
{
    const uint64_t ones = UINT64_MAX / 255, low_bits = ones * 0x7f;
    struct sd_slice *cell = cells->at;
    const char *start = row.at;
    for (size_t at = 0; at < row.len; at += sizeof ones) {
        /* The last word overlaps the one before, and the bytes that they share are shifted out. */
        size_t from = SD_MIN(at, row.len - sizeof ones);
        uint64_t word;
        memcpy(&word, row.at + from, sizeof word);
        word = le64toh(word);
        uint64_t other = word ^ ones * (unsigned char)separator;
        uint64_t separators = ~(((other & low_bits) + low_bits) | other | low_bits);
        if (~(((word & low_bits) + ones * (0x7f - '"')) | word | low_bits | separators))
            return false;
        for (separators >>= 8 * (at - from); separators; separators &= separators - 1) {
            const char *end = row.at + at + __builtin_ctzll(separators) / 8;
            *cell++ = sd_slice_between(start, end);
            start = end + 1;
        }
    }
    *cell++ = sd_slice_between(start, sd_slice_end(row));
    cells->len = (size_t)(cell - cells->at);
    return true;
}

bool sd_split_row(struct sd_slice row, char separator, sd_cells *cells, struct sd_text *unquoted)
{
    /* Room for the whole row, so that the cells already made do not move. */
    unquoted->len = 0;
    sd_reserve(unquoted, row.len + 1);
    sd_reserve(cells, SD_MIN(row.len, SD_COLUMN_LIMIT) + 1);
    if (row.len >= sizeof(uint64_t) && row.len < SD_COLUMN_LIMIT && separator != ' ' &&
        split_bare(row, separator, cells))
        return true;
    bool closed = true;
    size_t count = 0;
    do {
        while (sd_is_blank(sd_peek(row)) && (*row.at != '\t' || separator != '\t'))
            sd_skip(&row, 1);
        if (sd_peek(row) != '"') {
            cells->at[count++] = take_plain(&row, separator);
            continue;
        }
        struct sd_slice rest = row;
        const char *start = unquoted->at + unquoted->len;
        closed = take_quoted(&rest, unquoted);
        struct sd_slice tail = take_plain(&rest, separator);
        memcpy(unquoted->at + unquoted->len, tail.at, tail.len);
        unquoted->len += tail.len;
        cells->at[count++] = sd_slice_trim(sd_slice_between(start, unquoted->at + unquoted->len));
        row = rest;
    } while (row.len && (sd_skip(&row, 1), count <= SD_COLUMN_LIMIT));
    cells->len = count;
    return closed;
}

bool sd_row_is_filler(const sd_cells *cells)
{
    if (cells->len && (sd_peek(cells->at[0]) == '#' || sd_slice_starts(cells->at[0], "```")))
        return true;
    SD_EACH (cell, cells)
        for (size_t i = 0; i < cell->len; i++)
            if (cell->at[i] != '-' && cell->at[i] != '=' && cell->at[i] != ':' &&
                cell->at[i] != '+')
                return false;
    return true;
}
