/* What a host thread was doing: an operator, a module or an annotated range, and what it means. */
#ifndef SD_MODEL_SCOPE_H
#define SD_MODEL_SCOPE_H

#include "formats/base/names.h"

/* What GPU time can be broken down by. A scope's kind is the key that its name serves. */
enum sd_key {
    SD_BY_OP,
    SD_BY_PHASE,
    SD_BY_MODULE,
    SD_BY_RANGE,
    SD_KEYS /* as a scope's kind: it only shows a cause */
};

#define SD_ALL_KEYS ((1U << SD_KEYS) - 1)

/* "op", "phase", "module" or "range". */
const char *sd_key_name(enum sd_key key);

/* Why a GPU was idle. Where the host's activities overlap, the first in this order counts. */
enum sd_cause {
    SD_CAUSE_GC,
    SD_CAUSE_COMPILE,
    SD_CAUSE_CHECKPOINT,
    SD_CAUSE_INPUT,
    SD_CAUSE_ALLOCATOR,
    SD_CAUSE_SYNC,
    SD_CAUSE_HOST, /* the next work was not launched yet, for none of the reasons above */
    SD_CAUSE_PEER,
    SD_CAUSE_QUEUED,
    SD_CAUSE_UNKNOWN,
    SD_CAUSES
};

const char *sd_cause_name(enum sd_cause cause);

enum sd_phase {
    SD_NO_PHASE,
    SD_PHASE_INPUT,
    SD_PHASE_FORWARD,
    SD_PHASE_BACKWARD,
    SD_PHASE_OPTIMIZER,
};

const char *sd_phase_name(enum sd_phase phase);

struct sd_scope {
    int64_t begin, end;
    uint32_t thread, process;
    uint32_t name;
    uint32_t sequence;     /* ties an operator of the backward pass to its forward one; or 0 */
    uint8_t kind;          /* enum sd_key */
    uint8_t cause;         /* enum sd_cause; SD_CAUSE_HOST if it shows none */
    uint8_t phase;         /* enum sd_phase */
    bool holds_up_process; /* rather than only its own thread */
    bool is_repeated;      /* it is in several batches, and this is not the one that counts */
};

typedef SD_VEC(struct sd_scope) sd_scopes;

/* Returns the cause that a scope of this kind and name shows, or SD_CAUSE_HOST. */
enum sd_cause sd_cause_of(enum sd_key kind, struct sd_slice name);
enum sd_phase sd_phase_of(enum sd_key kind, struct sd_slice name);
/* Whether a reader must keep a scope, given a bit for each enum sd_key that is asked for. */
bool sd_scope_is_wanted(unsigned keys, enum sd_key kind, struct sd_slice name);
/* For traces that do not tell PyTorch's operators from its annotations. */
bool sd_names_operator(struct sd_slice name);
/* Appends a module's name without the numbers of layers: `Block_3/Dense_0` as `Block/Dense`. */
void sd_fold_numbers(struct sd_slice name, struct sd_text *folded);

/* What JAX's name stack says, as in `jit(step)/transpose(jvp(Model))/Dense_0/dot_general`. */
void sd_module_of_name_stack(struct sd_slice stack, struct sd_text *module);
enum sd_phase sd_phase_of_name_stack(struct sd_slice stack);

#endif
