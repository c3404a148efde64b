/* Command lines as text: split and quoted by the shell's rules, but never expanded or run. */
#ifndef SD_IO_SHELL_H
#define SD_IO_SHELL_H

#include "formats/base/error.h"
#include "formats/base/text.h"

/* A word while it is being read. A zeroed one is empty. */
struct sd_shell_word {
    struct sd_text text; /* without its quotes and escapes */
    char special;        /* a $ or ` that is neither escaped nor in single quotes; else 0 */
    bool expands;        /* a shell would put a variable or a command's output there */
};

/*
 * Adds the next piece of a word: a quoted string, an escape or one character. Returns what follows
 * the piece, or NULL if its quote is never closed. The caller decides where a word ends.
 */
const char *sd_shell_read_piece(const char *at, struct sd_shell_word *word);
/* Returns the length of the variable's name with which `text` starts, or 0. */
size_t sd_variable_name_length(const char *text);

/*
 * Appends the words of `text`, up to a # that starts a word. Syntax that needs a shell, such as an
 * unquoted $ or |, is an error. No error quotes the text, which may hold a secret.
 */
int sd_split_words(const char *text, sd_strings *words, struct sd_error *err);
/* Reads one value, which may hold blanks: either quoted as a whole, or bare up to a comment. */
char *sd_unquote_value(const char *text, struct sd_error *err);

/* Appends a word, quoted if a POSIX shell would otherwise read it as something else. */
void sd_quote_word(struct sd_text *text, const char *word);
/* Appends each word likewise, after a blank unless the text is empty. */
void sd_quote_words(struct sd_text *text, const sd_strings *words);

void sd_copy_words(sd_strings *to, const sd_strings *from);
bool sd_has_word(const sd_strings *words, const char *word);

#endif
