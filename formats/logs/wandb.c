/* W&B's run-*.wandb: protobuf records, split into fragments within blocks of 32 KiB. */
#include <stdio.h>
#include <zlib.h>

#include "formats/io/protobuf.h"
#include "formats/logs/record.h"

#define MAGIC ":W&B\xe1\xbe"

enum {
    BLOCK_BYTES = 32768,
    HEADER_BYTES = 7, /* of the file, and of each fragment */
    LARGEST_RECORD = 64 << 20,
};

enum fragment {
    WHOLE = 1,
    FIRST,
    MIDDLE,
    LAST
};

struct reading {
    struct sd_logbook book;
    struct sd_text record, name;
};

static struct sd_slice name_of_item(struct reading *reading, struct sd_slice item)
{
    enum {
        KEY = 1,
        NESTED_KEY = 2
    };
    reading->name.len = 0;
    sd_text_puts(&reading->name, "");
    for (struct sd_fields fields = {item}; sd_next_field(&fields);) {
        if ((fields.field != KEY && fields.field != NESTED_KEY) || !fields.bytes.len)
            continue;
        sd_text_puts(&reading->name, reading->name.len ? "/" : "");
        sd_text_add(&reading->name, fields.bytes.at, fields.bytes.len);
    }
    return (struct sd_slice){reading->name.at, reading->name.len};
}

static void take_history(struct reading *reading, struct sd_slice history)
{
    enum {
        ITEM = 1,
        STEP = 2,
        STEP_NUMBER = 1,
        VALUE_JSON = 16
    };
    char step[24];
    snprintf(step, sizeof step, "%lld",
             (long long)sd_field(sd_field(history, STEP).bytes, STEP_NUMBER).number);
    for (struct sd_fields items = {history}; sd_next_field(&items);) {
        struct sd_slice value = sd_field(items.bytes, VALUE_JSON).bytes;
        if (items.field != ITEM)
            continue;
        /* A file is one run of one rank. */
        struct sd_slice name = name_of_item(reading, items.bytes);
        if (sd_slice_starts(name, "_") || sd_key_role_of(name) == SD_KEY_VALUE ||
            sd_step_key_priority(name) == SD_TRAINERS_STEP_KEY)
            sd_record_add(&reading->book, name, value);
    }
    sd_record_add(&reading->book, sd_slice_of("_step"), sd_slice_of(step));
    sd_record_end(&reading->book);
}

static void take_record(struct reading *reading)
{
    enum {
        HISTORY = 2,
        EXIT = 18,
        EXIT_CODE = 1
    };
    struct sd_slice record = {reading->record.at, reading->record.len};
    struct sd_fields history = sd_field(record, HISTORY);
    if (history.field)
        take_history(reading, history.bytes);
    int code = (int)sd_field(sd_field(record, EXIT).bytes, EXIT_CODE).number;
    char *reason = code ? sd_format("the job exited with status %d", code) : NULL;
    sd_fact_add(&reading->book.source->facts, SD_FACT_FAILURE, reason);
    free(reason);
    reading->record.len = 0;
}

/* Returns how many bytes of the block are valid. */
static size_t take_block(struct reading *reading, const char *block, size_t at, size_t size)
{
    while (at + HEADER_BYTES <= size) {
        size_t len = sd_little_endian(block + at + 4, 2);
        const char *type = block + at + 6;
        if (len > size - at - HEADER_BYTES || reading->record.len > LARGEST_RECORD ||
            crc32_z(0, (const Bytef *)type, len + 1) != sd_little_endian(block + at, 4))
            return at;
        if (*type == WHOLE || *type == FIRST)
            reading->record.len = 0;
        sd_text_add(&reading->record, type + 1, len);
        if (*type == WHOLE || *type == LAST)
            take_record(reading);
        at += HEADER_BYTES + len;
    }
    return size == BLOCK_BYTES ? size : at;
}

static int read_blocks(struct sd_input *input, struct reading *reading, struct sd_error *err)
{
    char block[BLOCK_BYTES];
    for (long long offset = 0;; offset += BLOCK_BYTES) {
        ssize_t size = sd_input_read(input, block, sizeof block, err);
        if (size < 0)
            return -1;
        size_t sound = take_block(reading, block, offset ? 0 : HEADER_BYTES, (size_t)size);
        if (sound == BLOCK_BYTES)
            continue;
        if (sound < (size_t)size || reading->record.len)
            sd_warn(&reading->book.source->warnings, SD_WARN_LOG_CUT,
                    "byte %lld: the file is cut or damaged; only what comes before is used",
                    offset + (long long)sound);
        return 0;
    }
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, MAGIC) ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_wandb(struct sd_input *input, const struct sd_read_options *options,
                      struct sd_source *source, struct sd_error *err)
{
    struct reading reading = {{source, options}};
    int rc = read_blocks(input, &reading, err);
    free(reading.record.at);
    free(reading.name.at);
    return sd_logbook_close(&reading.book, rc, input, err);
}

const struct sd_reader sd_wandb_reader = {"wandb", probe, read_wandb};
