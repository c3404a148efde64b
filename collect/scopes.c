#include "collect/scopes.h"

#include <string.h>

#include "collect/activity.h"
#include "collect/cuda_calls.h"
#include "collect/detail.h"
#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/queue.h"
#include "formats/wire/range_names.h"

enum {
    LONGEST_NAME = 255
};

static _Atomic uint32_t latest_id;

/*
 * The tick follows the edge, so work with a higher correlation id than the tick's was launched
 * after the edge. No tick is needed while every launch is recorded.
 */
static void emit_edge(struct sd_scope_event edge)
{
    edge.time = sd_now();
    sd_emit((struct sd_event){SD_EVENT_SCOPE, .scope = edge});
    if (!sd_detail_is_on())
        sd_activity_tick();
}

static uint32_t begin(struct sd_scope_event scope)
{
    while (!scope.id)
        scope.id = ++latest_id;
    scope.thread = sd_cupti_thread();
    emit_edge(scope);
    return scope.id;
}

static const char *keep_name(const char *name, size_t len)
{
    char cut[LONGEST_NAME + 1];
    len = SD_MIN(len, LONGEST_NAME);
    memcpy(cut, name, len);
    cut[len] = '\0';
    return sd_keep_label(cut);
}

uint32_t sd_scope_begin(Sd__Pb__Scope__Kind kind, const char *name)
{
    if (!sd_activity_is_on() || !name || !*name)
        return 0;
    return begin((struct sd_scope_event){keep_name(name, strlen(name)), .kind = kind});
}

uint32_t sd_scope_begin_range(const char *label)
{
    if (!sd_activity_is_on() || !label || !*label)
        return 0;
    struct sd_range_label parts = sd_split_range_label(label);
    return begin(
        (struct sd_scope_event){keep_name(label, parts.title_len), .sequence = parts.sequence,
                                .kind = parts.is_from_pytorch ? SD__PB__SCOPE__KIND__OPERATOR
                                                              : SD__PB__SCOPE__KIND__RANGE});
}

uint32_t sd_scope_begin_hlo(const char *title)
{
    if (!sd_detail_is_on() || !title || !*title)
        return 0;
    return begin((struct sd_scope_event){title, .kind = SD__PB__SCOPE__KIND__HLO});
}

void sd_scope_end(uint32_t id)
{
    if (id)
        emit_edge((struct sd_scope_event){.id = id, .kind = SD__PB__SCOPE__KIND__END});
}
