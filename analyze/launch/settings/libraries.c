#include "analyze/launch/settings/libraries.h"

#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "analyze/launch/settings/variables.h"
#include "formats/base/files.h"

enum {
    LARGEST_SECTION = 256 << 20
};

typedef char *library_search(const char *entry, const char *soname);

/* Searches each entry of a list such as PATH, and returns the first result. */
static char *search_list(const char *list, const char *separators, library_search *search,
                         const char *soname)
{
    char *entries = sd_strdup(list ? list : "");
    char *found = NULL;
    char *rest = NULL;
    for (char *entry = strtok_r(entries, separators, &rest); entry && !found;
         entry = strtok_r(NULL, separators, &rest))
        found = search(entry, soname);
    free(entries);
    return found;
}

static char *as_preloaded(const char *entry, const char *soname)
{
    char *name = sd_path_name(entry);
    /* libnccl.so and libnccl.so.2.28.9 are both libnccl.so.2. */
    bool is_it =
        sd_starts_with(name, soname) || (sd_starts_with(soname, name) && strchr(name, '.'));
    free(name);
    return is_it && sd_exists(entry) ? sd_strdup(entry) : NULL;
}

static char *in_folder(const char *folder, const char *soname)
{
    char *path = sd_path_join(folder, soname);
    if (sd_exists(path))
        return path;
    free(path);
    return NULL;
}

/* Returns the first path that matches `pattern`, and frees the pattern. */
static char *first_match(char *pattern)
{
    glob_t matches;
    char *path = glob(pattern, 0, NULL, &matches) == 0 ? sd_strdup(matches.gl_pathv[0]) : NULL;
    globfree(&matches);
    free(pattern);
    return path;
}

static char *in_packages(const char *folder, const char *soname)
{
    return first_match(sd_format("%s/nvidia/*/lib/%s", folder, soname));
}

static char *in_prefix(const char *prefix, const char *soname)
{
    char *packages = sd_format("%s/lib/python3*/*-packages", prefix);
    char *path = in_packages(packages, soname);
    free(packages);
    return path ? path : first_match(sd_format("%s/lib/%s", prefix, soname));
}

static char *in_python(const char *soname)
{
    char *path = search_list(getenv("PYTHONPATH"), ":", in_packages, soname);
    char *python = path ? NULL : search_list(getenv("PATH"), ":", in_folder, "python3");
    if (!python)
        return path;
    char *bin = sd_path_parent(python);
    char *prefix = sd_path_parent(bin);
    /* The system's Python keeps what pip installs under /usr/local. */
    bool is_system = sd_same(prefix, "/usr") || sd_same(prefix, "/");
    path = in_prefix(is_system ? "/usr/local" : prefix, soname);
    free(prefix);
    free(bin);
    free(python);
    return path;
}

static char *in_toolkit(const char *home, const char *soname)
{
    char *path = first_match(sd_format("%s/lib*/%s", home, soname));
    return path ? path : first_match(sd_format("%s/extras/CUPTI/lib64/%s", home, soname));
}

char *sd_find_library(const char *soname)
{
    static const char system[] = "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:"
                                 "/usr/lib:/usr/local/lib";
    const char *toolkit = getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda";
    char *path = search_list(getenv("LD_PRELOAD"), ": ", as_preloaded, soname);
    if (!path)
        path = search_list(getenv("LD_LIBRARY_PATH"), ":;", in_folder, soname);
    if (!path)
        path = in_python(soname);
    if (!path)
        path = search_list(system, ":", in_folder, soname);
    return path ? path : in_toolkit(toolkit, soname);
}

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool find_section(int fd, const char *wanted, Elf64_Shdr *section)
{
    Elf64_Ehdr header;
    Elf64_Shdr titles;
    if (!read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_section(fd, &header, header.e_shstrndx, &titles))
        return false;
    for (size_t i = 0; i < header.e_shnum && read_section(fd, &header, i, section); i++) {
        char title[16] = "";
        if (read_at(fd, title, strlen(wanted) + 1, titles.sh_offset + section->sh_name) &&
            sd_same(title, wanted))
            return section->sh_size <= LARGEST_SECTION;
    }
    return false;
}

/* Reads one section and appends a NUL. The whole of libnccl would be hundreds of megabytes. */
static int load_section(const char *path, const char *title, struct sd_text *bytes,
                        struct sd_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return sd_fail_errno(err, path);
    Elf64_Shdr section;
    bool found = find_section(fd, title, &section);
    if (found) {
        *bytes = (struct sd_text){sd_alloc(section.sh_size + 1, 1), section.sh_size};
        found = read_at(fd, bytes->at, bytes->len, section.sh_offset);
    }
    close(fd);
    return found ? 0 : sd_fail(err, "%s: not a whole 64-bit shared library", path);
}

bool sd_library_names_symbol(const char *path, const char *start)
{
    struct sd_text names = {0};
    struct sd_error unread;
    bool found = load_section(path, ".dynstr", &names, &unread) == 0 &&
                 sd_slice_find((struct sd_slice){names.at, names.len}, start);
    free(names.at);
    return found;
}

/* The linker may store a name as the tail of a longer string, so any tail counts. */
static void take_string(struct sd_nccl *nccl, const char *string)
{
    static const char banner[] = "NCCL version 2.";
    if (!nccl->version && sd_starts_with(string, banner)) {
        const char *number = string + strlen(banner) - strlen("2.");
        nccl->version = sd_slice_dup((struct sd_slice){number, strspn(number, "0123456789.")});
    }
    const char *end = string + strlen(string);
    const char *tail = end;
    while (tail > string && end - tail < NAME_MAX &&
           strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", tail[-1]))
        tail--;
    for (; (tail = strstr(tail, SD_NCCL_PREFIX)); tail++)
        sd_intern(&nccl->names, tail);
}

int sd_nccl_read(struct sd_nccl *nccl, const char *path, struct sd_error *err)
{
    struct sd_text strings = {0};
    int rc = load_section(path, ".rodata", &strings, err);
    for (size_t at = 0; rc == 0 && at < strings.len; at += strlen(strings.at + at) + 1)
        take_string(nccl, strings.at + at);
    free(strings.at);
    if (rc == 0 && sd_names_count(&nccl->names) == 0)
        rc = sd_fail(err, "%s: this is not NCCL, since it names no NCCL_ variable", path);
    if (rc == 0)
        nccl->path = sd_strdup(path);
    else
        sd_nccl_free(nccl);
    return rc;
}

void sd_nccl_find(struct sd_nccl *nccl)
{
    char *path = sd_find_library("libnccl.so.2");
    struct sd_error unread;
    if (path)
        sd_nccl_read(nccl, path, &unread);
    free(path);
}

int sd_nccl_release(const struct sd_nccl *nccl)
{
    if (!nccl->version || !sd_starts_with(nccl->version, "2."))
        return 0;
    long minor = strtol(nccl->version + 2, NULL, 10);
    return minor > 0 && minor < 100 ? (int)minor : 0;
}

void sd_nccl_free(struct sd_nccl *nccl)
{
    free(nccl->version);
    free(nccl->path);
    sd_names_free(&nccl->names);
    *nccl = (struct sd_nccl){0};
}
