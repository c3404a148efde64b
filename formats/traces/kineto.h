/* The events and metadata of PyTorch's profiler, Kineto, from 2021 on. */
#ifndef SD_TRACES_KINETO_H
#define SD_TRACES_KINETO_H

#include "formats/traces/chrome.h"
#include "formats/traces/events.h"

struct sd_kineto_device {
    int64_t id, sm_count, memory;
    char *name;
};

/* Begin with sd_kineto_of. */
struct sd_kineto {
    struct sd_events events;
    sd_ranges details; /* `record_param_comms`, which encloses a call and describes it */
    SD_VEC(struct sd_kineto_device) devices;
    int64_t rank;
    struct sd_text scratch;
};

static inline struct sd_kineto sd_kineto_of(struct sd_source *source)
{
    return (struct sd_kineto){sd_events_of(source), .rank = SD_UNKNOWN};
}

bool sd_kineto_wants(unsigned keys, struct sd_slice cat, struct sd_slice name);
int sd_kineto_event(struct sd_kineto *kineto, const struct sd_chrome_event *event,
                    struct sd_error *err);
int sd_kineto_finish(struct sd_kineto *kineto, const char *worker, struct sd_error *err);
void sd_kineto_free(struct sd_kineto *kineto);

/* kineto_calls.c: what the `args` of an event say of a collective. False if they say nothing. */
bool sd_kineto_describe(struct sd_kineto *kineto, const struct sd_chrome_event *event,
                        struct sd_call *call);
/* The call of an `nccl:` annotation. */
struct sd_call sd_kineto_annotated_call(const struct sd_chrome_event *event);

/* kineto_facts.c: a member of the document, and what they all say once the tracks are made. */
void sd_kineto_member(struct sd_kineto *kineto, const struct sd_json *json, struct sd_slice key,
                      struct sd_json_value value);
void sd_kineto_describe_devices(const struct sd_kineto *kineto);

#endif
