/* The time of communication kernels, by the library that they belong to. */
#include "analyze/timeline/breakdowns.h"
#include "formats/model/kernel_name.h"

static const char *library_of(const char *kernel)
{
    return sd_communication_of(kernel).library;
}

const struct sd_breakdown sd_libraries_breakdown = {
    .key = "libraries",
    .noun = "library",
    .title = "Communication kernels",
    .measure_count = 2,
    .measures = {{"count", "launches"}, {"time_ns", "time"}},
    .regroups = &sd_kernels_breakdown,
    .group_of = library_of,
    .shorten = sd_strdup,
    .usual_name = SD_LIBRARY_NCCL,
};
