#include "formats/wire/arms.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/macros.h"

enum {
    MOST_CHANNELS = 64,
    MOST_STEPS = 1000 * 1000,
};

/* Each list is in the order of NCCL's numbers. */
static const char *const functions[] = {"Broadcast",     "Reduce",    "AllGather",
                                        "ReduceScatter", "AllReduce", NULL};
static const char *const algorithms[] = {"Tree", "Ring",     "CollNetDirect", "CollNetChain",
                                         "NVLS", "NVLSTree", "PAT",           NULL};
/* NCCL's profiler interface spells the algorithms differently. */
static const char *const reported_algorithms[] = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT", NULL};
static const char *const protocols[] = {"LL", "LL128", "Simple", NULL};
static const char *const variables[] = {"NCCL_ALGO", "NCCL_PROTO", "NCCL_MAX_NCHANNELS", NULL};

static int index_in(const char *const *names, const char *name)
{
    for (int i = 0; name && names[i]; i++)
        if (strcasecmp(names[i], name) == 0)
            return i;
    return -1;
}

const char *sd_tuned_variable(enum sd_tuned_setting setting)
{
    return variables[setting];
}

void sd_rotation_init(struct sd_rotation *rotation, uint64_t seed)
{
    *rotation = (struct sd_rotation){seed, SD_DEFAULT_BLOCK, SD_DEFAULT_WARMUP,
                                     SD_DEFAULT_PATIENCE_MS, .count = 1};
    strcpy(rotation->arms[0].name, "control");
}

static bool copy_word(char word[SD_LONGEST_ROTATED_WORD], const char *text)
{
    size_t len = strlen(text);
    if (!len || len >= SD_LONGEST_ROTATED_WORD || strpbrk(text, " \t\r\n"))
        return false;
    memcpy(word, text, len + 1);
    return true;
}

const char *sd_rotation_add_arm(struct sd_rotation *rotation, const char *name)
{
    if (rotation->count == SD_MOST_ROTATED_ARMS)
        return "one run can hold 31 arms beside the control";
    for (uint32_t i = 0; i < rotation->count; i++)
        if (strcmp(rotation->arms[i].name, name) == 0)
            return "two arms have the same name";
    if (!copy_word(rotation->arms[rotation->count].name, name))
        return "an arm's name must have 1 to 159 characters and no spaces";
    rotation->count++;
    return NULL;
}

/* Reads "a,b" or "^a,b" as the bits of what it rules out. Returns -1 for an unknown name. */
static int barred_by(char *list, const char *const *names)
{
    bool is_inverted = *list == '^';
    int named = 0;
    char *rest;
    for (char *name = strtok_r(list + is_inverted, ",", &rest); name;
         name = strtok_r(NULL, ",", &rest)) {
        int index = index_in(names, name);
        if (index < 0)
            return -1;
        named |= 1 << index;
    }
    return !named ? -1 : is_inverted ? named : UINT8_MAX & ~named;
}

/* Entries are "list" or "function:list", between semicolons. Only the first may be a bare list. */
static bool read_lists(char *text, const char *const *names, uint8_t barred[SD_TUNED_FUNCTIONS])
{
    char *rest, *entry = strtok_r(text, ";", &rest);
    memset(barred, 0, SD_TUNED_FUNCTIONS);
    if (!entry)
        return false;
    for (; entry; entry = strtok_r(NULL, ";", &rest)) {
        char *list = strchr(entry, ':');
        if (list)
            *list++ = '\0';
        int function = list ? index_in(functions, entry) : -1;
        int bits = barred_by(list ? list : entry, names);
        if (bits < 0 || (list ? function < 0 : entry != text))
            return false;
        if (list)
            barred[function] = (uint8_t)bits;
        else
            memset(barred, bits, SD_TUNED_FUNCTIONS);
    }
    return true;
}

static bool read_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")] && !errno && *number >= least &&
           *number <= most;
}

static const char *read_value(struct sd_rotated_arm *arm, int setting, char *value)
{
    uint64_t channels;
    if (setting == SD_TUNED_ALGORITHM && !read_lists(value, algorithms, arm->barred_algorithms))
        return "NCCL_ALGO takes Tree, Ring, CollNetDirect, CollNetChain, NVLS, NVLSTree and PAT";
    if (setting == SD_TUNED_PROTOCOL && !read_lists(value, protocols, arm->barred_protocols))
        return "NCCL_PROTO takes LL, LL128 and Simple";
    if (setting != SD_TUNED_CHANNELS)
        return NULL;
    /* NCCL would read a leading zero as the sign of an octal number. */
    if (*value == '0' || !read_number(value, 1, MOST_CHANNELS, &channels))
        return "NCCL_MAX_NCHANNELS takes a number from 1 to 64";
    arm->most_channels = (int)channels;
    return NULL;
}

/* What follows "NAME=" in a word, or NULL. */
static const char *value_of(const char *word, const char *name)
{
    size_t len = strlen(name);
    return strncmp(word, name, len) == 0 && word[len] == '=' ? word + len + 1 : NULL;
}

const char *sd_rotation_add_setting(struct sd_rotation *rotation, const char *setting)
{
    struct sd_rotated_arm *arm = &rotation->arms[rotation->count - 1];
    for (int i = 0; i < SD_TUNED_SETTINGS; i++) {
        const char *value = value_of(setting, variables[i]);
        if (!value)
            continue;
        char copy[SD_LONGEST_ROTATED_WORD];
        if (rotation->count == 1)
            return "the control has no settings of its own";
        if (!copy_word(copy, value) || !copy_word(arm->values[i], value))
            return "a value must have 1 to 159 characters and no spaces";
        return read_value(arm, i, copy);
    }
    return "only NCCL_PROTO, NCCL_ALGO and NCCL_MAX_NCHANNELS can be switched inside a run";
}

static const char *read_word(struct sd_rotation *rotation, const char *word)
{
    const struct {
        const char *name;
        uint32_t *field;
    } counts[] = {{"block", &rotation->block},
                  {"warmup", &rotation->warmup},
                  {"patience_ms", &rotation->patience_ms}};
    const char *value;
    for (size_t i = 0; i < SD_COUNT(counts); i++) {
        uint64_t number;
        if (!(value = value_of(word, counts[i].name)))
            continue;
        if (!read_number(value, 1, MOST_STEPS, &number))
            return "block, warmup and patience_ms take a number from 1 to 1000000";
        *counts[i].field = (uint32_t)number;
        return NULL;
    }
    if ((value = value_of(word, "seed")))
        return read_number(value, 0, UINT64_MAX, &rotation->seed) ? NULL : "seed takes a number";
    if ((value = value_of(word, "arm")))
        return sd_rotation_add_arm(rotation, value);
    return sd_rotation_add_setting(rotation, word);
}

const char *sd_rotation_parse(struct sd_rotation *rotation, const char *text)
{
    sd_rotation_init(rotation, 0);
    while (*(text += strspn(text, " "))) {
        char word[2 * SD_LONGEST_ROTATED_WORD];
        size_t len = strcspn(text, " ");
        snprintf(word, sizeof word, "%.*s", (int)SD_MIN(len, sizeof word), text);
        const char *fault = len < sizeof word ? read_word(rotation, word) : "a word is too long";
        if (fault)
            return fault;
        text += len;
    }
    return rotation->count > 1 ? NULL : "it names no arm";
}

void sd_rotation_write(const struct sd_rotation *rotation, char text[SD_ROTATION_BYTES])
{
    text += sprintf(text, "seed=%llu block=%u warmup=%u", (unsigned long long)rotation->seed,
                    rotation->block, rotation->warmup);
    if (rotation->patience_ms != SD_DEFAULT_PATIENCE_MS)
        text += sprintf(text, " patience_ms=%u", rotation->patience_ms);
    for (uint32_t i = 1; i < rotation->count; i++) {
        const struct sd_rotated_arm *arm = &rotation->arms[i];
        text += sprintf(text, " arm=%s", arm->name);
        for (int setting = 0; setting < SD_TUNED_SETTINGS; setting++)
            if (*arm->values[setting])
                text += sprintf(text, " %s=%s", variables[setting], arm->values[setting]);
    }
}

bool sd_arm_is_tuned(const struct sd_rotated_arm *arm)
{
    return *arm->values[SD_TUNED_ALGORITHM] || *arm->values[SD_TUNED_PROTOCOL] ||
           *arm->values[SD_TUNED_CHANNELS];
}

static uint32_t tuned_arms(const struct sd_rotation *rotation)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < rotation->count; i++)
        count += sd_arm_is_tuned(&rotation->arms[i]);
    return count;
}

bool sd_rotation_needs_tuner(const struct sd_rotation *rotation)
{
    return tuned_arms(rotation) > 0;
}

bool sd_rotation_needs_job(const struct sd_rotation *rotation)
{
    return tuned_arms(rotation) + 1 < rotation->count;
}

/* Whatever NCCL adds beyond the lists shares their last bit, which no name sets. */
static bool is_barred(uint8_t barred, int index)
{
    return barred >> SD_MIN(index, 7) & 1;
}

bool sd_arm_permits(const struct sd_rotated_arm *arm, int function, int algorithm, int protocol)
{
    return function >= 0 && function < SD_TUNED_FUNCTIONS && algorithm >= 0 && protocol >= 0 &&
           !is_barred(arm->barred_algorithms[function], algorithm) &&
           !is_barred(arm->barred_protocols[function], protocol);
}

bool sd_arm_explains(const struct sd_rotated_arm *arm, const char *function, const char *algorithm,
                     const char *protocol, int channels)
{
    return sd_arm_permits(arm, index_in(functions, function),
                          index_in(reported_algorithms, algorithm),
                          index_in(protocols, protocol)) &&
           (!arm->most_channels || channels <= arm->most_channels);
}

/* The finalizer of SplitMix64. */
uint64_t sd_mix(uint64_t hash, uint64_t number)
{
    uint64_t bits = hash + (number + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t sd_round_start(const struct sd_rotation *rotation, uint64_t round)
{
    return rotation->warmup + ((round + 1) * rotation->count - 1) * rotation->block;
}

/* Shuffles the arms as far as the wanted block, by the method of Fisher and Yates. */
static uint32_t arm_of_block(const struct sd_rotation *rotation, uint64_t round, uint32_t block)
{
    uint8_t order[SD_MOST_ROTATED_ARMS] = {0}, drawn = 0;
    for (uint32_t i = 0; i < rotation->count; i++)
        order[i] = (uint8_t)i;
    uint64_t hash = sd_mix(sd_mix(0, rotation->seed), round);
    for (uint32_t i = 0; i <= block && i < rotation->count; i++) {
        uint64_t pick = i + sd_mix(hash, i) % (rotation->count - i);
        drawn = order[pick];
        order[pick] = order[i];
    }
    return drawn;
}

struct sd_slot sd_slot_of(const struct sd_rotation *rotation, uint64_t turn)
{
    if (turn < rotation->warmup)
        return (struct sd_slot){SD_WARMUP_ROUND, 0, (uint32_t)turn};
    /* The warm-up is counted as a round whose first block, the control's, has passed. */
    uint64_t blocks = (turn - rotation->warmup) / rotation->block + 1;
    struct sd_slot slot = {(int64_t)(blocks / rotation->count) - 1,
                           (uint32_t)(blocks % rotation->count),
                           (uint32_t)((turn - rotation->warmup) % rotation->block)};
    if (slot.round != SD_WARMUP_ROUND)
        slot.arm = arm_of_block(rotation, (uint64_t)slot.round, slot.arm);
    return slot;
}
