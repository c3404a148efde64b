/*
 * An input as lines of UTF-8. UTF-16 with a byte order mark is converted, colour codes and NUL
 * bytes are removed, and LF, CRLF and a bare CR all end a line. The last line of a cut gzip stream
 * is left out.
 */
#ifndef SD_IO_TEXT_LINES_H
#define SD_IO_TEXT_LINES_H

#include "formats/io/input.h"

enum {
    SD_LINE_LIMIT = 16 << 20,
    SD_DOCUMENT_LIMIT = 256 << 20,
};

struct sd_lines;

struct sd_lines *sd_lines_open(struct sd_input *input);
void sd_lines_close(struct sd_lines *lines);

/* Returns 1 and a line without its ending, valid until the next call; 0 at the end; or -1. */
int sd_lines_next(struct sd_lines *lines, struct sd_slice *line, struct sd_error *err);
/* Returns the number of the latest line, counted from 1. */
int64_t sd_lines_number(const struct sd_lines *lines);
/* Whether the input ended within the line last given, which may thus be only a part. */
bool sd_lines_unfinished(const struct sd_lines *lines);
/*
 * Gives the rest of the input, followed by `padding` NUL bytes and valid until `lines` is closed.
 */
int sd_lines_rest(struct sd_lines *lines, size_t padding, struct sd_slice *text,
                  struct sd_error *err);

/* Returns the head of an input, decoded in the same way, for a probe. It is empty if not text. */
struct sd_text sd_head_text(struct sd_slice head);
/* Returns the likely cause of a file's NUL bytes, to append to an error message; or "". */
const char *sd_hint_for_nuls(struct sd_slice head);
/* Consumes the first line of such text. Returns false if none is left. */
bool sd_take_line(struct sd_slice *text, struct sd_slice *line);
/* Removes colour codes in place, and returns the new length. */
size_t sd_strip_colours(char *text, size_t len);

#endif
