#include "collect/facts.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/guest.h"
#include "collect/queue.h"
#include "formats/wire/fact_names.h"
#include "formats/wire/kept_settings.h"
#include "formats/wire/launchers.h"

enum {
    LONGEST_COMMAND = 4096,
    LONGEST_NAME = 256,
};

static void note_command(void)
{
    char words[LONGEST_COMMAND], command[2 * LONGEST_COMMAND] = "";
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t size = read(fd, words, sizeof words);
    close(fd);
    size_t len = 0;
    const char *previous = NULL;
    /* A word that the limit cuts is left out: half a secret may not look like one. */
    for (const char *word = words, *end;
         word < words + size && (end = memchr(word, 0, (size_t)(words + size - word))) &&
         len < sizeof command;
         previous = word, word = end + 1)
        len += (size_t)snprintf(command + len, sizeof command - len, "%s%s", len ? " " : "",
                                sd_argument_is_secret(previous, word) ? SD_WITHHELD : word);
    sd_emit_fact(SD_FACT_COMMAND, command);
}

static void note_rank(void)
{
    struct sd_launcher_rank launcher = sd_launcher_rank();
    sd_emit_fact(SD_NATIVE_LAUNCHER_RANK, launcher.rank);
    sd_emit_fact(SD_NATIVE_LAUNCHER_WORLD, launcher.world);
}

void sd_note_process(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    sd_emit_fact(SD_FACT_HOST, host);
    sd_emit_number(SD_NATIVE_PID, getpid());
    sd_emit_fact(SD_FACT_RUN_ID, getenv("STEPDIFF_RUN_ID"));
    note_command();
    note_rank();
}

void sd_note_settings(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || equals - *entry >= LONGEST_NAME || !sd_setting_is_kept(*entry) ||
            strstr(equals, "libstepdiff-collect.so"))
            continue;
        char name[LONGEST_NAME];
        snprintf(name, sizeof name, "%.*s", (int)(equals - *entry), *entry);
        sd_emit_fact(name, equals + 1);
    }
    sd_emit_fact(SD_FACT_ALL_SETTINGS, "yes");
    note_rank();
}

static int nccl_version;

static void note_nccl(void)
{
    sd_note_settings();
    void *nccl = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD);
    int (*get_version)(int *) = dlsym(nccl ? nccl : RTLD_DEFAULT, "ncclGetVersion");
    if (get_version && get_version(&nccl_version) == 0) {
        char version[40];
        snprintf(version, sizeof version, "%d.%d.%d", nccl_version / 10000,
                 nccl_version / 100 % 100, nccl_version % 100);
        sd_emit_fact(SD_FACT_NCCL, version);
    }
    if (nccl)
        dlclose(nccl);
}

int sd_nccl_version(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_nccl);
    return nccl_version;
}
