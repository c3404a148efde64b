/* The parts of a demangled kernel name, and whether it is that of a communication kernel. */
#ifndef SD_MODEL_KERNEL_NAME_H
#define SD_MODEL_KERNEL_NAME_H

#include "formats/model/collective.h"

/* In `void at::native::fill<4>(int)`, the scope is `at::native::` and the function is `fill`. */
struct sd_kernel_name {
    struct sd_slice scope, function;
    const char *rest;
};

struct sd_kernel_name sd_split_kernel_name(const char *name);

#define SD_LIBRARY_NCCL "NCCL"

struct sd_communication {
    const char *library; /* NULL for a kernel that does not communicate */
    enum sd_op op;       /* what its name says; a recorded call's own op is better evidence */
};

struct sd_communication sd_communication_of(const char *kernel);

#endif
