#include "formats/traces/chrome.h"

#include "formats/io/blocks.h"
#include "formats/io/json/stream.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    /* Large enough that threads seldom wait for their turn, and small enough to stay cached. */
    BLOCK_BYTES = 1024 * 1024
};

_Static_assert((int)SD_BLOCK_PADDING >= (int)SD_JSON_PADDING, "blocks are scanned where they lie");

static void skip_byte_order_mark(struct sd_json *json)
{
    if (sd_slice_starts((struct sd_slice){json->at, (size_t)(json->end - json->at)},
                        BYTE_ORDER_MARK))
        json->at += strlen(BYTE_ORDER_MARK);
}

static int bid_for_object(struct sd_json *json)
{
    bool has_kineto_keys = false;
    for (bool more = sd_json_open(json, '{'); more; more = sd_json_next(json, '}')) {
        struct sd_slice key = sd_json_key(json);
        if (sd_slice_is(key, "traceEvents"))
            return SD_BID_CERTAIN; /* our own export is one too, but its reader bids first */
        has_kineto_keys |= sd_slice_is(key, "deviceProperties") ||
                           sd_slice_is(key, "distributedInfo") || sd_slice_is(key, "schemaVersion");
        sd_json_value(json);
    }
    if (json->state == SD_JSON_OK)
        return SD_BID_NONE;
    if (has_kineto_keys)
        return SD_BID_LIKELY;
    /* The events may yet come. */
    return json->state == SD_JSON_STARVED ? SD_BID_FALLBACK + 1 : SD_BID_NONE;
}

static int bid_for_array(struct sd_json *json)
{
    struct sd_json_value first = {0};
    if (sd_json_open(json, '['))
        first = sd_json_item(json);
    bool of_events = json->state == SD_JSON_OK && sd_json_member(json, first, "ph").kind &&
                     sd_json_member(json, first, "pid").kind;
    return of_events ? SD_BID_CERTAIN : SD_BID_NONE;
}

int sd_chrome_probe(struct sd_slice head)
{
    char *text = sd_resize(NULL, head.len + SD_JSON_PADDING, 1);
    memcpy(text, head.at, head.len);
    memset(text + head.len, 0, SD_JSON_PADDING);
    struct sd_json json = sd_json_over(text, text + head.len);
    skip_byte_order_mark(&json);
    char first = sd_json_peek(&json);
    int bid = SD_BID_NONE;
    if (first == '{')
        bid = bid_for_object(&json);
    else if (first == '[')
        bid = bid_for_array(&json);
    free(text);
    return bid == SD_BID_FALLBACK + 1 && head.len < SD_HEAD_BYTES ? SD_BID_NONE : bid;
}

int64_t sd_chrome_id(struct sd_json_value id)
{
    int64_t number;
    if (sd_json_scaled(id.text, 0, &number))
        return number;
    uint64_t hash = 0;
    for (size_t i = 0; i < id.text.len; i++)
        hash = hash * 1000003 + (unsigned char)id.text.at[i];
    return (int64_t)(hash >> 2 | UINT64_C(1) << 62);
}

struct event_piece {
    const struct sd_chrome_visitor *visitor;
    bool is_first;
    bool is_end; /* of the array, in place of an event */
    bool is_wanted;
    struct sd_chrome_event event;
};

SD_JSON_INLINE bool is_wanted_phase(char phase)
{
    return phase == 'X' || (phase | 0x20) == 'i' || phase == 'M' || phase == 'C';
}

SD_JSON_INLINE bool may_be_wanted(const struct event_piece *piece)
{
    const struct sd_chrome_event *event = &piece->event;
    return !event->cat.kind || !event->name.kind || !piece->visitor->wants ||
           piece->visitor->wants(piece->visitor->context, event->cat.text, event->name.text);
}

/* Returns false if the member shows that the event is not wanted. */
SD_JSON_INLINE bool keep_member(struct event_piece *piece, struct sd_slice key,
                                struct sd_json_value value)
{
    struct sd_chrome_event *event = &piece->event;
    if (sd_slice_is(key, "ph"))
        return is_wanted_phase(event->phase = *value.text.at);
    if (sd_slice_is(key, "cat") || sd_slice_is(key, "name")) {
        *(key.len == strlen("cat") ? &event->cat : &event->name) = value;
        return may_be_wanted(piece);
    }
    if (sd_slice_is(key, "pid"))
        event->pid = value;
    else if (sd_slice_is(key, "tid"))
        event->tid = value;
    else if (sd_slice_is(key, "ts"))
        event->ts = value;
    else if (sd_slice_is(key, "dur"))
        event->dur = value;
    else if (sd_slice_is(key, "args"))
        event->args = value;
    return true;
}

/* The padding after the text makes it safe to compare past its end. */
SD_JSON_INLINE bool take_exactly(struct sd_json *json, const char *bytes)
{
    bool matches = memcmp(json->at, bytes, strlen(bytes)) == 0;
    if (matches)
        json->at += strlen(bytes);
    return matches;
}

SD_JSON_INLINE bool take_member_after(struct sd_json *json, const char *bytes,
                                      struct sd_json_value *value)
{
    if (!take_exactly(json, bytes))
        return false;
    /* A copy of the whole struct would go through the stack, and stall on the stores to it. */
    struct sd_json_value found = sd_json_value(json);
    value->text.at = found.text.at;
    value->text.len = found.text.len;
    value->kind = found.kind;
    return true;
}

/*
 * Takes the members after "ph" for as long as they are spelt and spaced as Kineto writes them,
 * which saves scanning their names. Returns false once the event is known not to be wanted.
 */
SD_JSON_INLINE bool take_usual_members(struct sd_json *json, struct event_piece *piece)
{
    struct sd_chrome_event *event = &piece->event;
    if (!is_wanted_phase(event->phase = *sd_json_value(json).text.at))
        return false;
    if (take_member_after(json, ", \"cat\": ", &event->cat) &&
        take_member_after(json, ", \"name\": ", &event->name) && !may_be_wanted(piece))
        return false;
    take_member_after(json, ", \"pid\": ", &event->pid);
    take_member_after(json, ", \"tid\": ", &event->tid);
    take_member_after(json, ",\n    \"ts\": ", &event->ts);
    take_member_after(json, ", \"dur\": ", &event->dur);
    take_member_after(json, ",\n    \"args\": ", &event->args);
    return true;
}

static void scan_event(struct sd_json *json, void *context)
{
    struct event_piece *piece = context;
    bool is_usual = !piece->is_first && take_exactly(json, ",\n  {\n    \"ph\": ");
    piece->is_wanted = false;
    piece->is_end =
        !is_usual && (piece->is_first ? sd_json_take(json, ']') : !sd_json_next(json, ']'));
    if (piece->is_end)
        return;
    const struct sd_json_value absent = {{"", 0}, SD_JSON_ABSENT};
    piece->event =
        (struct sd_chrome_event){json, 0, absent, absent, absent, absent, absent, absent, absent};
    bool wanted = !is_usual || take_usual_members(json, piece);
    bool more = is_usual ? !take_exactly(json, "\n  }") && sd_json_next(json, '}')
                         : sd_json_open(json, '{');
    for (; more && wanted; more = sd_json_next(json, '}')) {
        struct sd_slice key = sd_json_key(json);
        wanted = keep_member(piece, key, sd_json_value(json));
    }
    if (more)
        sd_json_leave(json, '{');
    piece->is_wanted = wanted && piece->event.phase != 0;
}

struct member_piece {
    bool is_first;
    bool is_array;  /* the whole document is */
    bool is_end;    /* of the document, in place of a member */
    bool is_events; /* the cursor has entered their array */
    struct sd_slice key;
    struct sd_json_value value;
};

static void scan_member(struct sd_json *json, void *context)
{
    struct member_piece *piece = context;
    if (piece->is_first) {
        skip_byte_order_mark(json);
        piece->is_array = sd_json_peek(json) == '[';
    }
    piece->is_end =
        piece->is_array || !(piece->is_first ? sd_json_open(json, '{') : sd_json_next(json, '}'));
    if (piece->is_end)
        return;
    piece->key = sd_json_key(json);
    piece->is_events = sd_slice_is(piece->key, "traceEvents") && sd_json_take(json, '[');
    if (piece->is_events)
        return;
    piece->value = sd_json_value(json);
    if (sd_json_peek(json) != ',' && sd_json_peek(json) != '}')
        sd_json_fail(json, "',' or '}'");
}

static void scan_anything(struct sd_json *json, void *unused)
{
    (void)unused;
    if (!sd_json_peek(json))
        json->at = json->end;
    if (json->at >= json->end)
        sd_json_fail(json, "more");
}

struct walk {
    const struct sd_chrome_visitor *visitor;
    struct sd_json_stream stream;
    enum {
        IN_MEMBERS,
        IN_EVENTS,
        PAST_END
    } place;
    bool is_first; /* of those members or events */
    bool had_events;
};

static int visit(const struct walk *walk, const struct sd_chrome_event *event, long long end,
                 struct sd_error *err)
{
    if (walk->visitor->event(walk->visitor->context, event, err) < 0)
        return sd_fail_within(err, "the event that ends at byte %lld", end);
    return 0;
}

/* These three take one piece. They return 1, or 0 if it is not all there yet, or an error. */
static int take_event(struct walk *walk, struct sd_error *err)
{
    struct sd_json_stream *stream = &walk->stream;
    struct event_piece piece = {walk->visitor, walk->is_first};
    int got = sd_json_stream_next(stream, scan_event, &piece, err);
    if (got <= 0)
        return got;
    walk->is_first = false;
    walk->place = piece.is_end ? IN_MEMBERS : IN_EVENTS;
    long long end = sd_json_stream_offset(stream, stream->json.at);
    return piece.is_wanted && visit(walk, &piece.event, end, err) < 0 ? -1 : 1;
}

static int take_member(struct walk *walk, struct sd_error *err)
{
    const struct sd_chrome_visitor *visitor = walk->visitor;
    struct member_piece piece = {walk->is_first};
    int got = sd_json_stream_next(&walk->stream, scan_member, &piece, err);
    if (got <= 0)
        return got;
    if (piece.is_end && !walk->had_events) {
        sd_error_set(err, "%s, not a trace of PyTorch or XLA, which has \"traceEvents\"",
                     piece.is_array ? "a bare array of events" : "some other JSON");
        return SD_FOREIGN;
    }
    walk->had_events |= walk->is_first = piece.is_events;
    walk->place = piece.is_end ? PAST_END : piece.is_events ? IN_EVENTS : IN_MEMBERS;
    if (walk->place != IN_MEMBERS)
        return 1;
    return visitor->member(visitor->context, &walk->stream.json, piece.key, piece.value, err) < 0
               ? -1
               : 1;
}

/* Reading to the very end also has gzip's checksum tested. */
static int take_nothing(struct walk *walk, struct sd_error *err)
{
    int got = sd_json_stream_next(&walk->stream, scan_anything, NULL, err);
    if (got > 0)
        return sd_fail(err, "byte %lld: more follows the end of the trace; give each its own file",
                       sd_json_stream_offset(&walk->stream, walk->stream.json.at));
    return got;
}

static int take_bytes(struct walk *walk, const char *from, const char *to, struct sd_error *err)
{
    sd_json_stream_add(&walk->stream, (struct sd_slice){from, (size_t)(to - from)});
    int got;
    do
        got = walk->place == IN_EVENTS    ? take_event(walk, err)
              : walk->place == IN_MEMBERS ? take_member(walk, err)
                                          : take_nothing(walk, err);
    while (got > 0);
    return got;
}

/*
 * Blocks are scanned ahead, side by side, from the first place that looks like the end of an event.
 * That is only a guess. The result is used if the walk, on coming there, is just between two
 * events.
 */
struct scanned_event {
    struct sd_chrome_event event;
    const char *end;
};

struct scanned_block {
    const char *from, *to;
    struct scanned_event events[];
};

static const char *guess_end_of_event(struct sd_slice bytes)
{
    const char *end = bytes.at + bytes.len;
    for (const char *at = bytes.at; (at = memchr(at, '}', (size_t)(end - at)));) {
        struct sd_json json = {++at, end};
        if (sd_json_take(&json, ',') && sd_json_take(&json, '{'))
            return at;
    }
    return end;
}

static void scan_ahead(const void *context, struct sd_input_block *block)
{
    const struct walk *walk = context;
    struct sd_text *prepared = &block->prepared;
    struct scanned_block head = {guess_end_of_event(block->bytes)};
    struct sd_json json = sd_json_over(head.from, block->bytes.at + block->bytes.len);
    sd_text_add(prepared, &head, sizeof head);
    for (struct event_piece piece = {walk->visitor};;) {
        head.to = json.at;
        scan_event(&json, &piece);
        if (json.state != SD_JSON_OK || piece.is_end)
            break;
        if (!piece.is_wanted)
            continue;
        sd_reserve(prepared, prepared->len + sizeof(struct scanned_event));
        *(struct scanned_event *)(prepared->at + prepared->len) =
            (struct scanned_event){piece.event, json.at};
        prepared->len += sizeof(struct scanned_event);
    }
    memcpy(prepared->at, &head, sizeof head);
}

static int take_block(void *context, const struct sd_input_block *block, struct sd_error *err)
{
    struct walk *walk = context;
    struct sd_json_stream *stream = &walk->stream;
    struct scanned_block *scanned = (struct scanned_block *)block->prepared.at;
    const char *rest = scanned->from, *end = block->bytes.at + block->bytes.len;
    int rc = take_bytes(walk, block->bytes.at, rest, err);
    if (rc == 0 && walk->place == IN_EVENTS && !walk->is_first && !sd_json_stream_waiting(stream)) {
        const struct sd_json json = sd_json_over(rest, end);
        long long offset = sd_json_stream_offset(stream, stream->json.end);
        size_t count = (block->prepared.len - sizeof *scanned) / sizeof *scanned->events;
        for (size_t i = 0; i < count && rc == 0; i++) {
            scanned->events[i].event.json = &json;
            rc = visit(walk, &scanned->events[i].event, offset + (scanned->events[i].end - rest),
                       err);
        }
        stream->offset += scanned->to - rest;
        rest = scanned->to;
    }
    stream->ended = block->is_last;
    return rc < 0 ? rc : take_bytes(walk, rest, end, err);
}

static int report(const struct walk *walk, const struct sd_input *input, sd_warnings *warnings)
{
    const struct sd_json_stream *stream = &walk->stream;
    if (stream->mended)
        sd_warn(warnings, SD_WARN_UNESCAPED_QUOTES,
                "guessed where a string with an unescaped quote ends, in %lld event%s from byte "
                "%lld on",
                (long long)stream->mended, sd_plural(stream->mended),
                (long long)stream->first_mended);
    if (walk->place != PAST_END)
        sd_warn(warnings, SD_WARN_CUT_TRACE,
                "the trace breaks off at byte %lld; only the whole events before that count",
                sd_json_stream_offset(stream, stream->json.end));
    else if (sd_input_is_cut(input))
        sd_warn(warnings, SD_WARN_CUT_TRACE,
                "the gzip stream is cut or fails its checksum, so the events may be damaged");
    return walk->place != PAST_END || sd_input_is_cut(input);
}

int sd_chrome_walk(struct sd_input *input, const struct sd_chrome_visitor *visitor,
                   sd_warnings *warnings, struct sd_error *err)
{
    struct walk walk = {visitor, .is_first = true};
    struct sd_block_reader reader = {visitor->block_bytes ? visitor->block_bytes : BLOCK_BYTES,
                                     scan_ahead, take_block, &walk};
    int rc = sd_read_blocks(input, &reader, err);
    if (rc == 0 && !walk.had_events)
        rc = sd_fail(err, "the JSON breaks off at byte %lld, before any trace event",
                     sd_json_stream_offset(&walk.stream, walk.stream.json.end));
    if (rc == 0)
        rc = report(&walk, input, warnings);
    free(walk.stream.window.at);
    return rc;
}
