#include "formats/wire/encoder.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

const struct sd_chunk_format sd_recording_format = {"recording", "\x89SDREC\r\n", 1};

enum {
    MOST_ROWS = 32 << 10,
    TABLE_SLOTS = 1 << 18, /* at most half are used */
    MESSAGES_BYTES = 1 << 20,
    /* The last event may bring three strings, and a row takes 30 bytes at most. */
    PLAIN_BYTES = MESSAGES_BYTES + 4 * SD_LONGEST_STRING + 32 * MOST_ROWS,
    STRING_KIND = UINT8_MAX,
};

/* Strings and shapes share one table: a string is a shape of STRING_KIND. */
struct entry {
    struct sd_shape key;
    uint32_t number;
};

struct sd_encoder {
    bool has_header, must_forget;
    uint32_t strings, shapes;
    uint32_t slots[TABLE_SLOTS]; /* index of an entry plus one, or 0 */
    struct entry entries[TABLE_SLOTS / 2];

    Sd__Pb__Chunk columns;
    struct sd_work_event last_work;
    struct sd_launch_event last_launch;
    uint32_t work_shape[MOST_ROWS];
    int64_t work_start[MOST_ROWS], launch_time[MOST_ROWS];
    uint64_t work_duration[MOST_ROWS];
    int32_t work_correlation[MOST_ROWS], launch_correlation[MOST_ROWS], launch_thread[MOST_ROWS];

    size_t plain_len;
    uint8_t plain[PLAIN_BYTES];
    uint8_t packed[];
};

struct sd_encoder *sd_encoder_new(void)
{
    return calloc(1,
                  sizeof(struct sd_encoder) + SD_FILE_HEADER_BYTES + sd_chunk_bound(PLAIN_BYTES));
}

/* Protobuf messages that follow each other read as one, so a chunk is written piece by piece. */
static void add_piece(struct sd_encoder *encoder, const Sd__Pb__Chunk *piece)
{
    encoder->plain_len += sd__pb__chunk__pack(piece, encoder->plain + encoder->plain_len);
}

#define ADD_MESSAGE(encoder, field, message)                                                       \
    do {                                                                                           \
        __typeof__(&(message)) only = &(message);                                                  \
        Sd__Pb__Chunk piece = SD__PB__CHUNK__INIT;                                                 \
        piece.n_##field = 1;                                                                       \
        piece.field = &only;                                                                       \
        add_piece(encoder, &piece);                                                                \
    } while (0)

static uint32_t *slot_of(struct sd_encoder *encoder, const struct sd_shape *key)
{
    uint64_t words[sizeof *key / sizeof(uint64_t)], hash = 0;
    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * 0x9e3779b97f4a7c15U;
    for (size_t at = hash >> 46;; at++) {
        uint32_t *slot = &encoder->slots[at % TABLE_SLOTS];
        if (!*slot || memcmp(&encoder->entries[*slot - 1].key, key, sizeof *key) == 0)
            return slot;
    }
}

static void remember(struct sd_encoder *encoder, uint32_t *slot, const struct sd_shape *key)
{
    uint32_t number = key->kind == STRING_KIND ? ++encoder->strings : encoder->shapes++;
    *slot = encoder->strings + encoder->shapes;
    encoder->entries[*slot - 1] = (struct entry){*key, number};
}

static uint32_t string_number(struct sd_encoder *encoder, const char *string)
{
    if (!string)
        return 0;
    struct sd_shape key = {.name = string, .kind = STRING_KIND};
    uint32_t *slot = slot_of(encoder, &key);
    if (!*slot) {
        remember(encoder, slot, &key);
        Sd__Pb__Chunk piece = SD__PB__CHUNK__INIT;
        piece.n_strings = 1;
        piece.strings =
            &(ProtobufCBinaryData){strnlen(string, SD_LONGEST_STRING), (uint8_t *)string};
        add_piece(encoder, &piece);
    }
    return encoder->entries[*slot - 1].number;
}

static uint32_t shape_number(struct sd_encoder *encoder, const struct sd_shape *shape)
{
    uint32_t *slot = slot_of(encoder, shape);
    if (!*slot) {
        remember(encoder, slot, shape);
        Sd__Pb__Shape message = SD__PB__SHAPE__INIT;
        message.kind = shape->kind;
        message.name = string_number(encoder, shape->name);
        message.size = shape->size;
        message.device = shape->device;
        message.stream = shape->stream;
        message.direction = shape->direction;
        message.peer = shape->peer;
        message.graph = shape->graph;
        message.node = shape->node;
        message.hlo = string_number(encoder, shape->hlo);
        ADD_MESSAGE(encoder, shapes, message);
    }
    return encoder->entries[*slot - 1].number;
}

static void add_work(struct sd_encoder *encoder, const struct sd_work_event *work)
{
    size_t row = encoder->columns.n_work_shape++;
    encoder->work_shape[row] = shape_number(encoder, &work->shape);
    encoder->work_start[row] = work->start - encoder->last_work.end;
    encoder->work_duration[row] = (uint64_t)(work->end - work->start);
    encoder->work_correlation[row] = (int32_t)(work->correlation - encoder->last_work.correlation);
    encoder->last_work = *work;
}

static void add_launch(struct sd_encoder *encoder, const struct sd_launch_event *launch)
{
    size_t row = encoder->columns.n_launch_time++;
    const struct sd_launch_event *last = &encoder->last_launch;
    encoder->launch_time[row] = launch->time - last->time;
    encoder->launch_correlation[row] = (int32_t)(launch->correlation - last->correlation);
    encoder->launch_thread[row] = (int32_t)(launch->thread - last->thread);
    encoder->last_launch = *launch;
}

static void add_communicator(struct sd_encoder *encoder, const struct sd_communicator_event *event)
{
    Sd__Pb__Communicator message = SD__PB__COMMUNICATOR__INIT;
    message.id = event->id;
    message.size = event->size;
    message.rank = event->rank;
    message.device = event->device;
    message.thread = event->thread;
    ADD_MESSAGE(encoder, communicators, message);
}

static void add_call(struct sd_encoder *encoder, const struct sd_call_event *event)
{
    Sd__Pb__Call message = SD__PB__CALL__INIT;
    message.stage = event->stage;
    message.group = event->group;
    message.function = string_number(encoder, event->function);
    message.communicator = event->communicator;
    message.rank = event->rank;
    message.bytes = event->bytes;
    message.algorithm = string_number(encoder, event->algorithm);
    message.protocol = string_number(encoder, event->protocol);
    message.channels = event->channels;
    ADD_MESSAGE(encoder, calls, message);
}

static void add_span(struct sd_encoder *encoder, const struct sd_span_event *event)
{
    Sd__Pb__Span message = SD__PB__SPAN__INIT;
    message.group = event->group;
    message.thread = event->thread;
    message.end = event->end;
    message.duration = event->duration;
    message.graph = event->graph;
    message.first_node = event->first_node;
    message.nodes = event->nodes;
    ADD_MESSAGE(encoder, spans, message);
}

static void add_step(struct sd_encoder *encoder, const struct sd_step_event *event)
{
    Sd__Pb__Step message = SD__PB__STEP__INIT;
    message.source = event->source;
    message.number = event->number;
    message.begin = event->begin;
    message.duration = event->end - event->begin;
    message.thread = event->thread;
    message.turns = event->tally.turns;
    message.changed = event->tally.of[SD_TALLY_CHANGED];
    message.unchanged = event->tally.of[SD_TALLY_UNCHANGED];
    message.inapplicable = event->tally.of[SD_TALLY_INAPPLICABLE];
    message.irregular = event->tally.of[SD_TALLY_IRREGULAR];
    message.stray = event->tally.of[SD_TALLY_STRAY];
    message.asked = event->tally.of[SD_TALLY_ASKED];
    ADD_MESSAGE(encoder, steps, message);
}

static void add_memory(struct sd_encoder *encoder, const struct sd_memory_event *event)
{
    Sd__Pb__Memory message = SD__PB__MEMORY__INIT;
    message.kind = event->kind;
    message.device = event->device;
    message.time = event->time;
    message.bytes = event->bytes;
    ADD_MESSAGE(encoder, memory, message);
}

static void add_gap(struct sd_encoder *encoder, const struct sd_gap_event *event)
{
    Sd__Pb__Gap message = SD__PB__GAP__INIT;
    message.cause = event->cause;
    message.begin = event->begin;
    message.end = event->end;
    message.records = event->records;
    ADD_MESSAGE(encoder, gaps, message);
}

static void add_fact(struct sd_encoder *encoder, const struct sd_fact_event *event)
{
    Sd__Pb__Fact message = SD__PB__FACT__INIT;
    message.name = string_number(encoder, event->name);
    message.value = string_number(encoder, event->value);
    ADD_MESSAGE(encoder, facts, message);
}

static void add_scope(struct sd_encoder *encoder, const struct sd_scope_event *event)
{
    Sd__Pb__Scope message = SD__PB__SCOPE__INIT;
    message.kind = event->kind;
    message.id = event->id;
    message.time = event->time;
    message.name = string_number(encoder, event->name);
    message.thread = event->thread;
    message.duration = event->duration;
    message.sequence = event->sequence;
    ADD_MESSAGE(encoder, scopes, message);
}

static void add_sample(struct sd_encoder *encoder, const struct sd_sample_event *event)
{
    Sd__Pb__Sample message = SD__PB__SAMPLE__INIT;
    message.device = event->device;
    message.time = event->time;
    message.gpu = event->gpu;
    message.sm_mhz = event->sm_mhz;
    message.throttled_ns = event->throttled_ns;
    message.millijoules = event->millijoules;
    message.processes = event->processes;
    ADD_MESSAGE(encoder, samples, message);
}

static void add_event(struct sd_encoder *encoder, const struct sd_event *event)
{
    switch (event->kind) {
    case SD_EVENT_WORK:
        add_work(encoder, &event->work);
        break;
    case SD_EVENT_LAUNCH:
        add_launch(encoder, &event->launch);
        break;
    case SD_EVENT_COMMUNICATOR:
        add_communicator(encoder, &event->communicator);
        break;
    case SD_EVENT_CALL:
        add_call(encoder, &event->call);
        break;
    case SD_EVENT_SPAN:
        add_span(encoder, &event->span);
        break;
    case SD_EVENT_STEP:
        add_step(encoder, &event->step);
        break;
    case SD_EVENT_MEMORY:
        add_memory(encoder, &event->memory);
        break;
    case SD_EVENT_GAP:
        add_gap(encoder, &event->gap);
        break;
    case SD_EVENT_FACT:
        add_fact(encoder, &event->fact);
        break;
    case SD_EVENT_SCOPE:
        add_scope(encoder, &event->scope);
        break;
    case SD_EVENT_SAMPLE:
        add_sample(encoder, &event->sample);
        break;
    case SD_EVENT_LAST:
        encoder->columns.last = true;
        break;
    }
}

static bool table_is_full(const struct sd_encoder *encoder)
{
    return encoder->strings + encoder->shapes + 3 > TABLE_SLOTS / 2;
}

static void begin_chunk(struct sd_encoder *encoder)
{
    sd__pb__chunk__init(&encoder->columns);
    encoder->plain_len = 0;
    encoder->last_work = (struct sd_work_event){0};
    encoder->last_launch = (struct sd_launch_event){0};
    if (encoder->must_forget || table_is_full(encoder)) {
        memset(encoder->slots, 0, sizeof encoder->slots);
        encoder->strings = encoder->shapes = 0;
        encoder->columns.forget = true;
    }
}

static void add_columns(struct sd_encoder *encoder)
{
    Sd__Pb__Chunk *columns = &encoder->columns;
    columns->n_work_start = columns->n_work_duration = columns->n_work_correlation =
        columns->n_work_shape;
    columns->work_shape = encoder->work_shape;
    columns->work_start = encoder->work_start;
    columns->work_duration = encoder->work_duration;
    columns->work_correlation = encoder->work_correlation;
    columns->n_launch_correlation = columns->n_launch_thread = columns->n_launch_time;
    columns->launch_time = encoder->launch_time;
    columns->launch_correlation = encoder->launch_correlation;
    columns->launch_thread = encoder->launch_thread;
    add_piece(encoder, columns);
}

struct sd_encoded sd_encode(struct sd_encoder *encoder, const struct sd_event *events, size_t count)
{
    struct sd_encoded encoded = {.bytes = encoder->packed};
    begin_chunk(encoder);
    while (encoded.events < count && encoded.events < MOST_ROWS &&
           encoder->plain_len < MESSAGES_BYTES && !table_is_full(encoder))
        add_event(encoder, &events[encoded.events++]);
    add_columns(encoder);

    size_t header = encoder->has_header ? 0 : SD_FILE_HEADER_BYTES;
    if (header)
        sd_chunk_file_header(&sd_recording_format, encoder->packed);
    size_t len = sd_chunk_pack(encoder->plain, encoder->plain_len, encoder->packed + header);
    encoder->must_forget = len == 0;
    encoder->has_header |= len > 0;
    encoded.len = len ? header + len : 0;
    return encoded;
}
