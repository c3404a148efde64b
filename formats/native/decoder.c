/* From the chunks of a file to the lists of a recording and a backlog, with every number checked.
 */
#include "formats/native/demangle.h"
#include "formats/native/recording.h"
#include "formats/wire/encoder.h"

enum {
    /* Far more than the encoder puts in a chunk, yet little to unpack. */
    LARGEST_CHUNK = 4 << 20,
    MOST_COMMUNICATORS = 1 << 20,
};

static bool is_time(int64_t time)
{
    return time >= 0 && time <= SD_LATEST_TIME;
}

static bool is_interval(int64_t begin, int64_t duration)
{
    return is_time(begin) && duration >= 0 && duration <= SD_LATEST_TIME - begin;
}

/* No size comes near this, and sums of sizes must not overflow. */
static bool is_size(int64_t bytes)
{
    return bytes > -(INT64_C(1) << 44) && bytes < INT64_C(1) << 44;
}

static const char *string_at(struct sd_decoder *decoder, uint32_t number)
{
    size_t index = decoder->first_string + number;
    decoder->is_damaged |= index > decoder->strings;
    return number && !decoder->is_damaged ? decoder->recording->strings.at[index - 1] : "";
}

static uint32_t name_at(struct sd_decoder *decoder, uint32_t number)
{
    const char *name = string_at(decoder, number);
    return *name ? sd_intern(decoder->recording->names, name) : SD_NO_NAME;
}

static void add_string(struct sd_decoder *decoder, ProtobufCBinaryData bytes)
{
    decoder->is_damaged |= bytes.len > SD_LONGEST_STRING;
    char *string = sd_slice_dup((struct sd_slice){bytes.len ? (char *)bytes.data : "",
                                                  SD_MIN(bytes.len, SD_LONGEST_STRING)});
    char *demangled = sd_demangle(string);
    if (demangled)
        free(string);
    sd_push(&decoder->recording->strings, demangled ? demangled : string);
}

static void add_shape(struct sd_decoder *decoder, const Sd__Pb__Shape *message)
{
    if ((unsigned)message->kind > SD__PB__SHAPE__KIND__UNTIMED ||
        (unsigned)message->direction > SD__PB__SHAPE__DIRECTION__TO_PEER ||
        message->device >= SD_MOST_DEVICES || message->peer >= SD_MOST_DEVICES) {
        decoder->is_damaged = true;
        return;
    }
    /* The file numbers kinds and directions as the model does. */
    struct sd_recorded_shape shape = {sd_work_of((enum sd_work_kind)message->kind), message->device,
                                      message->kind == SD__PB__SHAPE__KIND__UNTIMED};
    shape.work.size = message->size >> 44 ? SD_UNKNOWN : (int64_t)message->size;
    shape.work.stream = message->stream;
    shape.work.graph = message->graph;
    shape.work.node = message->node;
    shape.work.copy_kind = (uint8_t)message->direction;
    if (message->direction == SD__PB__SHAPE__DIRECTION__TO_PEER)
        shape.work.peer = (int16_t)message->peer;
    if (message->kind == SD__PB__SHAPE__KIND__KERNEL) {
        const char *name = string_at(decoder, message->name);
        shape.work.name = sd_intern(decoder->recording->names, *name ? name : "(unnamed)");
    }
    sd_push(&decoder->recording->shapes, shape);
}

/* Ids have 32 bits, which a long job uses up: take the value nearest to the last. */
static int64_t unwrapped(struct sd_decoder *decoder, uint32_t correlation)
{
    return decoder->correlation += (int32_t)(correlation - (uint32_t)decoder->correlation);
}

static void add_work(struct sd_decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    struct sd_recording *recording = decoder->recording;
    size_t rows = chunk->n_work_shape;
    decoder->is_damaged |= chunk->n_work_start != rows || chunk->n_work_duration != rows ||
                           chunk->n_work_correlation != rows;
    if (decoder->is_damaged)
        return;
    struct sd_backlog *backlog = decoder->backlog;
    sd_reserve(&backlog->work, backlog->work.len + rows);
    uint64_t end = 0;
    uint32_t correlation = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t shape = decoder->first_shape + chunk->work_shape[i];
        if (shape >= decoder->shapes) {
            decoder->is_damaged = true;
            return;
        }
        uint64_t start = end + (uint64_t)chunk->work_start[i];
        end = start + chunk->work_duration[i];
        correlation += (uint32_t)chunk->work_correlation[i];
        struct sd_recorded_work work = {(int64_t)start, (int64_t)end,
                                        correlation ? unwrapped(decoder, correlation) : SD_UNKNOWN,
                                        (uint32_t)shape};
        if (recording->shapes.at[shape].is_untimed) {
            work.start = INT64_MAX;
        } else if (!is_interval(work.start, (int64_t)chunk->work_duration[i])) {
            recording->out_of_range += decoder->is_first_pass;
            continue;
        }
        backlog->work.at[backlog->work.len++] = work;
    }
}

static void add_launches(struct sd_decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    size_t rows = chunk->n_launch_time;
    decoder->is_damaged |= chunk->n_launch_correlation != rows || chunk->n_launch_thread != rows;
    uint64_t time = 0;
    uint32_t correlation = 0, thread = 0;
    for (size_t i = 0; i < rows && !decoder->is_damaged; i++) {
        time += (uint64_t)chunk->launch_time[i];
        correlation += (uint32_t)chunk->launch_correlation[i];
        thread += (uint32_t)chunk->launch_thread[i];
        struct sd_launch launch = {(int64_t)time, unwrapped(decoder, correlation), 0, thread};
        if (launch.at && is_time(launch.at))
            sd_push(&decoder->backlog->launches, launch);
    }
}

static void add_communicator(struct sd_decoder *decoder, const Sd__Pb__Communicator *message)
{
    struct sd_recording *recording = decoder->recording;
    if (message->rank < 0 || (uint32_t)message->rank >= message->size || message->size >> 18 ||
        message->device >= SD_MOST_DEVICES || recording->communicators.len >= MOST_COMMUNICATORS)
        return;
    sd_push(&recording->communicators,
            (struct sd_communicator_event){message->id, message->size, message->thread,
                                           message->rank, message->device});
}

static void add_call(struct sd_decoder *decoder, const Sd__Pb__Call *message)
{
    const char *function = string_at(decoder, message->function);
    struct sd_recorded_call call = {
        .call = sd_call_of(sd_op_in((struct sd_slice){function, strnlen(function, 64)})),
        .group = message->group,
        .communicator = message->communicator,
        .argument_bytes = is_size(message->bytes) ? message->bytes : -1,
        .rank = message->rank,
        .order = decoder->calls++,
    };
    call.call.plan = (uint8_t)message->stage; /* the file numbers these as the model does */
    call.call.algorithm = name_at(decoder, message->algorithm);
    call.call.protocol = name_at(decoder, message->protocol);
    call.call.channels = (uint16_t)message->channels;
    if (message->stage == SD__PB__CALL__STAGE__ISSUED)
        sd_push(&decoder->backlog->issued, call);
    else
        sd_push(&decoder->backlog->plans, call);
}

/* A span without a duration reaches back to its thread's previous one. */
static void add_span(struct sd_decoder *decoder, const Sd__Pb__Span *message)
{
    if (!is_time(message->end) || message->duration > message->end)
        return;
    uint32_t thread = sd_names_add(&decoder->threads, &message->thread, sizeof message->thread);
    if (thread == decoder->span_ends.len)
        sd_push(&decoder->span_ends, 0);
    int64_t *previous = &decoder->span_ends.at[thread];
    struct sd_range range = {
        .begin = message->duration < 0 ? SD_MIN(*previous, message->end)
                                       : message->end - message->duration,
        .end = message->end + 1,
        .thread = message->thread,
        .graph = message->graph,
        .first_node = message->first_node,
        .nodes = message->nodes,
        .owns_last_only = message->duration < 0,
    };
    *previous = range.end;
    sd_push(&decoder->backlog->spans, (struct sd_recorded_span){range, message->group});
}

static void add_step(struct sd_decoder *decoder, const Sd__Pb__Step *message)
{
    if (is_interval(message->begin, message->duration) && is_size(message->number))
        sd_push(&decoder->recording->steps,
                (struct sd_step_event){message->number, message->begin,
                                       message->begin + message->duration, message->thread,
                                       message->source});
    else
        decoder->recording->out_of_range++;
}

static void add_memory(struct sd_decoder *decoder, const Sd__Pb__Memory *message)
{
    if (is_time(message->time) && is_size(message->bytes) && message->device < SD_MOST_DEVICES)
        sd_push(&decoder->recording->memory,
                (struct sd_memory_event){message->time, message->bytes, message->device,
                                         message->kind});
}

static void add_gap(struct sd_decoder *decoder, const Sd__Pb__Gap *message)
{
    struct sd_gap_event gap = {message->begin, message->end ? message->end : SD_LATEST_TIME,
                               SD_MIN(message->records, UINT32_MAX), message->cause};
    if (is_time(gap.begin) && is_time(gap.end))
        sd_push(&decoder->recording->gaps, gap);
}

static void add_fact(struct sd_decoder *decoder, const Sd__Pb__Fact *message)
{
    enum {
        MOST_FACTS = 1024
    };
    if (decoder->recording->facts.len < MOST_FACTS)
        sd_fact_add(&decoder->recording->facts, string_at(decoder, message->name),
                    string_at(decoder, message->value));
}

#define ADD_EACH(field, add)                                                                       \
    for (size_t i = 0; i < chunk->n_##field && !decoder->is_damaged; i++)                          \
    add(decoder, chunk->field[i])

static void add_to_recording(struct sd_decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    ADD_EACH(strings, add_string);
    ADD_EACH(shapes, add_shape);
    ADD_EACH(communicators, add_communicator);
    ADD_EACH(steps, add_step);
    ADD_EACH(memory, add_memory);
    ADD_EACH(gaps, add_gap);
    ADD_EACH(facts, add_fact);
    decoder->recording->is_whole = chunk->last;
}

static void add_chunk(struct sd_decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    if (chunk->forget) {
        decoder->first_string = decoder->strings;
        decoder->first_shape = decoder->shapes;
    }
    decoder->strings += chunk->n_strings;
    decoder->shapes += chunk->n_shapes;
    if (decoder->is_first_pass)
        add_to_recording(decoder, chunk);
    decoder->is_damaged |= decoder->strings > decoder->recording->strings.len ||
                           decoder->shapes > decoder->recording->shapes.len;
    add_work(decoder, chunk);
    add_launches(decoder, chunk);
    ADD_EACH(calls, add_call);
    ADD_EACH(spans, add_span);
}

bool sd_decode_chunk(struct sd_decoder *decoder, struct sd_slice plain)
{
    Sd__Pb__Chunk *chunk =
        plain.len > LARGEST_CHUNK
            ? NULL
            : sd__pb__chunk__unpack(sd_chunk_allocator(), plain.len, (const uint8_t *)plain.at);
    if (!chunk)
        return false;
    add_chunk(decoder, chunk);
    sd__pb__chunk__free_unpacked(chunk, sd_chunk_allocator());
    return !decoder->is_damaged;
}

void sd_decoder_free(struct sd_decoder *decoder)
{
    sd_names_free(&decoder->threads);
    sd_vec_free(&decoder->span_ends);
}
