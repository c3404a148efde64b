/*
 * Protobuf's wire format, walked in place. Foreign files are read with this, since they have many
 * fields that are of no use here, and unpacking them would cost more than all the rest.
 */
#ifndef SD_IO_PROTOBUF_H
#define SD_IO_PROTOBUF_H

#include <endian.h>
#include <stdint.h>

#include "formats/base/text.h"

enum sd_wire_type {
    SD_WIRE_VARINT = 0,
    SD_WIRE_FIXED64 = 1,
    SD_WIRE_BYTES = 2,
    SD_WIRE_FIXED32 = 5,
};

/* Set `rest` to a message, and call sd_next_field until it is false. */
struct sd_fields {
    struct sd_slice rest; /* not empty at the end, if the message was damaged */
    uint32_t field;
    enum sd_wire_type type;
    uint64_t number;       /* 0 for bytes */
    struct sd_slice bytes; /* empty for numbers */
};

static inline bool sd_take_varint(struct sd_slice *text, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text->len && i < 10; i++) {
        value |= (uint64_t)(text->at[i] & 0x7f) << (7 * i);
        if (!(text->at[i] & 0x80)) {
            *text = (struct sd_slice){text->at + i + 1, text->len - i - 1};
            *number = value;
            return true;
        }
    }
    return false;
}

/* Reads a little-endian number of `len` bytes, at most 8. */
static inline uint64_t sd_little_endian(const void *bytes, size_t len)
{
    uint64_t value = 0;
    memcpy(&value, bytes, len);
    return le64toh(value);
}

static inline bool sd_next_field(struct sd_fields *fields)
{
    struct sd_slice rest = fields->rest;
    uint64_t tag, len = 0;
    if (!sd_take_varint(&rest, &tag) || tag >> 3 == 0)
        return false;
    fields->field = (uint32_t)(tag >> 3);
    fields->type = (enum sd_wire_type)(tag & 7);
    fields->number = 0;
    if (fields->type == SD_WIRE_FIXED64 || fields->type == SD_WIRE_FIXED32)
        len = fields->type == SD_WIRE_FIXED64 ? 8 : 4;
    else if ((fields->type != SD_WIRE_VARINT && fields->type != SD_WIRE_BYTES) ||
             !sd_take_varint(&rest, fields->type == SD_WIRE_BYTES ? &len : &fields->number))
        return false;
    if (len > rest.len)
        return false;
    fields->bytes = (struct sd_slice){rest.at, fields->type == SD_WIRE_BYTES ? len : 0};
    if (fields->type != SD_WIRE_BYTES && len)
        fields->number = sd_little_endian(rest.at, len);
    fields->rest = (struct sd_slice){rest.at + len, rest.len - len};
    return true;
}

/* Returns the last field with that number. Its `field` is 0 if there is none. */
static inline struct sd_fields sd_field(struct sd_slice message, uint32_t field)
{
    struct sd_fields found = {.bytes = {"", 0}};
    for (struct sd_fields fields = {message}; sd_next_field(&fields);)
        if (fields.field == field)
            found = fields;
    return found;
}

static inline double sd_wire_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
