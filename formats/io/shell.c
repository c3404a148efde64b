#include "formats/io/shell.h"

#include <ctype.h>

#define BLANKS " \t\r\n"

size_t sd_variable_name_length(const char *text)
{
    size_t len = 0;
    while (isalpha((unsigned char)text[len]) || text[len] == '_' ||
           (len && isdigit((unsigned char)text[len])))
        len++;
    return len;
}

static const char *read_character(const char *at, char quote, struct sd_shell_word *word)
{
    if (quote != '\'' && *at == '\\' && at[1] && (!quote || strchr("\"\\$`\n", at[1]))) {
        sd_text_add(&word->text, at + 1, at[1] != '\n');
        return at + 2;
    }
    if (quote != '\'' && (*at == '$' || *at == '`')) {
        word->special = *at;
        word->expands |= *at == '`' || isalnum((unsigned char)at[1]) ||
                         (at[1] && strchr(quote ? "_{(@*$" : "_{(@*$'", at[1]));
    }
    sd_text_add(&word->text, at, 1);
    return at + 1;
}

const char *sd_shell_read_piece(const char *at, struct sd_shell_word *word)
{
    if (*at != '\'' && *at != '"')
        return read_character(at, 0, word);
    char quote = *at++;
    while (*at && *at != quote)
        at = read_character(at, quote, word);
    return *at ? at + 1 : NULL;
}

static int refuse_expansion(char c, struct sd_error *err)
{
    return sd_fail(err,
                   "no shell reads this, so %c would not do what it does there; put it in single "
                   "quotes to pass it on as it is, or use sh -c '...'",
                   c);
}

/* Word processors and chat programs put these in place of plain quotes. */
static int refuse_curly_quote(const char *at, struct sd_error *err)
{
    if (sd_starts_with(at, "\u201c") || sd_starts_with(at, "\u2018"))
        return sd_fail(err, "there is a curly quotation mark; use \" or '");
    return 0;
}

/* Moves `at` past one piece of a word, which must be complete and need no shell. */
static int read_literal(const char **at, struct sd_shell_word *word, struct sd_error *err)
{
    char first = **at;
    if (refuse_curly_quote(*at, err) < 0)
        return -1;
    *at = sd_shell_read_piece(*at, word);
    if (word->special || strchr(";|&<>", first))
        return refuse_expansion((char)(word->special ? word->special : first), err);
    return *at ? 0 : sd_fail(err, "a %c is never closed", first);
}

int sd_split_words(const char *text, sd_strings *words, struct sd_error *err)
{
    int rc = 0;
    for (const char *at = text; rc == 0 && *at && *at != '#';) {
        if (strchr(BLANKS, *at) || sd_starts_with(at, "\\\n")) {
            at++;
            continue;
        }
        struct sd_shell_word word = {0};
        rc = sd_starts_with(at, "~/") ? refuse_expansion('~', err) : 0;
        while (rc == 0 && *at && !strchr(BLANKS, *at))
            rc = read_literal(&at, &word, err);
        sd_push(words, sd_text_take(&word.text));
    }
    return rc;
}

static char *take_bare_value(const char *text, struct sd_error *err)
{
    const char *at = text;
    if (*text == '#' && text[1] && !strchr(BLANKS, text[1])) {
        sd_error_set(err, "a value that starts with # needs quotes");
        return NULL;
    }
    for (; *at; at++) {
        bool starts_word = at == text || strchr(BLANKS, at[-1]);
        if (starts_word && *at == '#')
            break;
        if (starts_word && *at == ';') {
            sd_error_set(err, "' ;' could start a comment or be part of the value; use # for a "
                              "comment, or put the value in quotes");
            return NULL;
        }
        if (*at == '$' || *at == '`' || (at == text && sd_starts_with(at, "~/"))) {
            sd_error_set(err,
                         "%c is not expanded; use += to extend a variable, or put the value in "
                         "single quotes to pass it on as it is",
                         *at);
            return NULL;
        }
    }
    return sd_slice_dup(sd_slice_trim((struct sd_slice){text, (size_t)(at - text)}));
}

char *sd_unquote_value(const char *text, struct sd_error *err)
{
    if (refuse_curly_quote(text, err) < 0)
        return NULL;
    if (*text != '\'' && *text != '"')
        return take_bare_value(text, err);
    struct sd_shell_word value = {0};
    int rc = read_literal(&text, &value, err);
    if (rc == 0 && strchr("#;", text[strspn(text, BLANKS)]))
        return sd_text_take(&value.text);
    if (rc == 0)
        sd_error_set(err, "text follows the closing quote; quote the value as a whole");
    free(value.text.at);
    return NULL;
}

void sd_quote_word(struct sd_text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        sd_text_puts(text, word);
        return;
    }
    sd_text_puts(text, "'");
    for (const char *at = word; *at; at++)
        sd_text_add(text, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    sd_text_puts(text, "'");
}

void sd_quote_words(struct sd_text *text, const sd_strings *words)
{
    SD_EACH (word, words) {
        sd_text_puts(text, text->len ? " " : "");
        sd_quote_word(text, *word);
    }
}

void sd_copy_words(sd_strings *to, const sd_strings *from)
{
    SD_EACH (word, from)
        sd_push(to, sd_strdup(*word));
}

bool sd_has_word(const sd_strings *words, const char *word)
{
    SD_EACH (other, words)
        if (sd_same(*other, word))
            return true;
    return false;
}
