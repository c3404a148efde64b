/* The results of a serving benchmark, for each load that it tried, under vLLM's names. */
#ifndef SD_BENCHMARKS_LOADS_H
#define SD_BENCHMARKS_LOADS_H

#include "formats/benchmarks/cells.h"

struct sd_load_field {
    char *name;
    struct sd_number value; /* in the unit of its name; NaN is reported */
};

typedef SD_VEC(struct sd_load_field) sd_load;
typedef SD_VEC(sd_load) sd_loads;

/* Adds a field to the latest load. The first value of a name is the one that is used. */
void sd_load_add(sd_loads *loads, struct sd_slice name, struct sd_number value);
/* Appends a label as a field's name: "Mean TTFT" becomes mean_ttft. */
void sd_add_snake_case(struct sd_text *name, struct sd_slice label);
/* Turns the loads into cells and fields, and frees them. */
void sd_add_serving_cells(struct sd_source *source, sd_loads *loads);

#endif
