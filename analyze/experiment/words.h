/* Command lines as text: split and quoted by the shell's rules, but never expanded or run. */
#ifndef SD_EXPERIMENT_WORDS_H
#define SD_EXPERIMENT_WORDS_H

#include "formats/base/error.h"
#include "formats/base/text.h"

/*
 * Appends the words of `text`, up to a # that starts a word. What only a shell could carry out,
 * such as an unquoted $ or |, is an error. No error quotes the text, which may hold a secret.
 */
int sd_split_words(const char *text, sd_strings *words, struct sd_error *err);
/* One value, which may hold blanks: either quoted as a whole, or bare up to a comment. */
char *sd_unquote_value(const char *text, struct sd_error *err);

/* Appends each word after a blank, quoted, and with secrets withheld unless `in_full`. */
void sd_quote_words(struct sd_text *text, const sd_strings *words, bool in_full);

void sd_copy_words(sd_strings *to, const sd_strings *from);
bool sd_has_word(const sd_strings *words, const char *word);

#endif
