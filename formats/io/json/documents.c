#include "formats/io/json/documents.h"

#include "formats/base/words.h"
#include "formats/io/text/lines.h"

/* Passes over blanks, comment lines and the fences of Markdown. */
static struct sd_slice next_document(struct sd_slice text)
{
    struct sd_slice line;
    for (text = sd_slice_trim(text);
         sd_slice_starts(text, "#") || sd_slice_starts(text, "//") || sd_slice_starts(text, "```");
         text = sd_slice_trim(text))
        sd_take_line(&text, &line);
    return text;
}

bool sd_json_head_has(struct sd_slice head, const char *openers, const char *marker)
{
    /* Many readers call this, so reject most files before decoding the head. UTF-16 has NULs. */
    if (!sd_slice_find(head, marker) && !memchr(head.at, 0, head.len))
        return false;
    struct sd_text text = sd_head_text(head);
    struct sd_slice start = next_document((struct sd_slice){text.at, text.len});
    bool has = start.len && strchr(openers, start.at[0]) && sd_slice_find(start, marker);
    /* A log's line may begin with a bracket too. */
    if (has && sd_take(&start, "["))
        has = sd_peek(sd_slice_trim(start)) == '{';
    free(text.at);
    return has;
}

int sd_read_documents(struct sd_input *input, sd_document_taker *take, void *context,
                      struct sd_error *err)
{
    struct sd_lines *lines = sd_lines_open(input);
    struct sd_slice text = {0};
    int rc = sd_lines_rest(lines, SD_JSON_PADDING, &text, err) < 0 ? -1 : 0;
    const char *start = text.at, *end = rc ? NULL : sd_slice_end(text);
    while (rc == 0 && (text = next_document(text)).len) {
        size_t offset = (size_t)(text.at - start);
        struct sd_json json = sd_json_over(text.at, end);
        struct sd_json_value document = sd_json_value(&json);
        text = sd_slice_between(json.at, end);
        if (json.state == SD_JSON_OK && document.kind >= SD_JSON_OBJECT)
            take(context, document);
        else
            rc = sd_fail(err, "byte %zu: the JSON that begins here is cut or damaged", offset);
    }
    sd_lines_close(lines);
    return rc;
}
