/* What a run says of itself: hardware, versions, command and settings, as named strings. */
#ifndef SD_MODEL_FACTS_H
#define SD_MODEL_FACTS_H

#include <stdbool.h>

#include "formats/base/vec.h"
#include "formats/wire/fact_names.h"

struct sd_fact {
    char *name;
    char *value;
};

typedef SD_VEC(struct sd_fact) sd_facts;

/* The first value of a name stays. A NULL or empty value is ignored. */
void sd_fact_add(sd_facts *facts, const char *name, const char *value);
void sd_facts_add_all(sd_facts *facts, const sd_facts *others);
/* NULL if absent. */
const char *sd_fact(const sd_facts *facts, const char *name);
bool sd_fact_is_setting(const struct sd_fact *fact);
void sd_facts_free(sd_facts *facts);

#endif
