/* Walks a Chrome trace, {"traceEvents": [...], ...}, which PyTorch, XLA and `export` all write. */
#ifndef SD_TRACES_CHROME_H
#define SD_TRACES_CHROME_H

#include "formats/io/json/value.h"
#include "formats/reader.h"

/* Its values are good only during the visit. One that it lacks is SD_JSON_ABSENT, with no text. */
struct sd_chrome_event {
    const struct sd_json *json; /* for looking into `args` */
    char phase;
    struct sd_json_value cat, name, pid, tid, ts, dur, args;
};

struct sd_chrome_visitor {
    /*
     * Asked as soon as an event's `cat` and `name` are known. Most events are of no use, and the
     * rest of those is stepped over at the speed of the vector code. NULL wants all. Several
     * threads may ask at once, so it must not look at what the other two functions change.
     */
    bool (*wants)(const void *context, struct sd_slice cat, struct sd_slice name);
    /* Gets the intervals, instants, counters and metadata: phases X, i, I, C and M. */
    int (*event)(void *context, const struct sd_chrome_event *event, struct sd_error *err);
    /* Gets the document's other members. */
    int (*member)(void *context, const struct sd_json *json, struct sd_slice key,
                  struct sd_json_value value, struct sd_error *err);
    void *context;
    size_t block_bytes; /* 0 for the usual size */
};

/* A bid for the start of a file. */
int sd_chrome_probe(struct sd_slice head);

/*
 * Returns 0; 1, after a warning, if the file is cut or damaged so that events may be missing; -1;
 * or SD_FOREIGN if it is not a trace.
 */
int sd_chrome_walk(struct sd_input *input, const struct sd_chrome_visitor *visitor,
                   sd_warnings *warnings, struct sd_error *err);

/* `ts` or `dur` in nanoseconds, or SD_UNKNOWN. */
static inline int64_t sd_chrome_ns(struct sd_json_value microseconds)
{
    int64_t ns;
    return sd_json_scaled(microseconds.text, 3, &ns) ? ns : SD_UNKNOWN;
}

/* A `pid` or `tid` as a number. One that is a word, such as "stream 7", gets a hash of it. */
int64_t sd_chrome_id(struct sd_json_value id);

/* Fills `values`, an array as long as `keys`, from an event's `args`. */
#define sd_chrome_args(event, keys, values)                                                        \
    sd_json_pick((event)->json, (event)->args, keys, SD_COUNT(keys), values)

#endif
