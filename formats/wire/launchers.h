/* The rank that a launcher gives a process. `stepdiff record` and the collector share this. */
#ifndef SD_WIRE_LAUNCHERS_H
#define SD_WIRE_LAUNCHERS_H

/* Both are decimal numbers in the environment, or NULL if unknown. */
struct sd_launcher_rank {
    const char *rank, *world;
};

struct sd_launcher_rank sd_launcher_rank(void);

#endif
