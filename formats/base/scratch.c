#include "formats/base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/base/files.h"

static const char *parent(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

int sd_scratch_file(void)
{
    char *path = sd_path_join(parent(), "stepdiff-XXXXXX");
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

char *sd_scratch_directory(struct sd_error *err)
{
    char *path = sd_path_join(parent(), "stepdiff-XXXXXX");
    if (mkdtemp(path))
        return path;
    sd_error_set(err, "cannot make a temporary directory in %s: %s; set TMPDIR", parent(),
                 strerror(errno));
    free(path);
    return NULL;
}
