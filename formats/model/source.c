#include "formats/model/source.h"

struct sd_track *sd_source_add_track(struct sd_source *source)
{
    struct sd_track *track = sd_append(&source->tracks);
    track->identity.rank = SD_UNKNOWN;
    track->memory_limit = SD_UNKNOWN;
    track->steps_holder = (uint32_t)source->tracks.len - 1;
    return track;
}

int sd_source_emit(struct sd_source *source, struct sd_batch *batch, struct sd_error *err)
{
    source->has_work |= batch->work.len > 0;
    return source->sink ? source->sink->take(source->sink, source, batch, err) : 0;
}

bool sd_source_has_work(const struct sd_source *source)
{
    return source->has_work;
}

void sd_source_free(struct sd_source *source)
{
    free(source->digested_format);
    sd_facts_free(&source->facts);
    sd_warnings_free(&source->warnings);
    sd_log_free(&source->log);
    sd_names_free(&source->names);
    SD_EACH (track, &source->tracks)
        sd_track_free(track);
    sd_vec_free(&source->tracks);
    sd_profiles_free(&source->profiles);
    *source = (struct sd_source){0};
}
