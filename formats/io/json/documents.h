/* Files of JSON that are small enough to hold: one document, or one after another. */
#ifndef SD_IO_JSON_DOCUMENTS_H
#define SD_IO_JSON_DOCUMENTS_H

#include "formats/io/input.h"
#include "formats/io/json/members.h"

/* Whether a file's head starts with a character of `openers` and holds `marker`. */
bool sd_json_head_has(struct sd_slice head, const char *openers, const char *marker);

typedef void sd_document_taker(void *context, struct sd_json_value document);

/* Fails if the file holds anything but whole objects or arrays. */
int sd_read_documents(struct sd_input *input, sd_document_taker *take, void *context,
                      struct sd_error *err);

#endif
