#include "collect/vote.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/guest.h"
#include "formats/wire/arms.h"

#define BALLOT "for-"
#define DECISION "decision"

enum {
    LONGEST_NAME = 128,
    ENTRY_BYTES = PATH_MAX + LONGEST_NAME,
    LONGEST_NAP_MS = 100,
};

/*
 * Each outcome has a file, whose size is its number plus one, and the decision is a hard link to
 * one of them. They are made before any ballot, so that deciding works even if the disk has filled
 * up.
 */
static const char *const outcomes[SD_VOTE_OPEN] = {"go", "absent", "different", "ambiguous",
                                                   "unwritable"};

static char *path_of(const struct sd_vote *vote, const char *name, char path[ENTRY_BYTES])
{
    snprintf(path, ENTRY_BYTES, "%s/%.*s", vote->directory, LONGEST_NAME - 2, name);
    return path;
}

static bool add_file(const struct sd_vote *vote, const char *name, int flags, off_t size)
{
    char path[ENTRY_BYTES];
    int fd = open(path_of(vote, name, path), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return false;
    bool is_made = !size || ftruncate(fd, size) == 0;
    close(fd);
    return is_made;
}

static int link_outcome(const struct sd_vote *vote, enum sd_vote_result outcome, const char *name)
{
    char from[ENTRY_BYTES], to[ENTRY_BYTES];
    return link(path_of(vote, outcomes[outcome], from), path_of(vote, name, to));
}

static bool now_exists(int result)
{
    return result == 0 || errno == EEXIST;
}

bool sd_vote_open(struct sd_vote *vote, const char *name, uint64_t voters)
{
    *vote = (struct sd_vote){.voters = voters};
    const char *run = getenv("STEPDIFF_DIR");
    if (!run || strlen(run) + strlen(name) + LONGEST_NAME > PATH_MAX)
        return false;
    int len = snprintf(vote->directory, PATH_MAX, "%s/" SD_VOTES_DIRECTORY, run);
    bool is_ready = now_exists(mkdir(vote->directory, 0777));
    snprintf(vote->directory + len, (size_t)(PATH_MAX - len), "/%s", name);
    is_ready = is_ready && now_exists(mkdir(vote->directory, 0777));
    for (size_t i = 0; is_ready && i < SD_COUNT(outcomes); i++)
        is_ready = add_file(vote, outcomes[i], 0, (off_t)i + 1);
    /* File systems on top of object stores have no hard links, and no other atomic way to decide.
     */
    return is_ready && now_exists(link_outcome(vote, SD_VOTE_ABSENT, "can-link"));
}

bool sd_vote_take_seat(const struct sd_vote *vote, const char *seat)
{
    if (add_file(vote, seat, O_EXCL, 0))
        return true;
    link_outcome(vote, SD_VOTE_AMBIGUOUS, DECISION);
    return false;
}

/* NFS refreshes what it knows of a file, or of a directory's entries, when that is opened. */
static off_t fresh_size(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    off_t size = fstat(fd, &status) == 0 ? status.st_size : -1;
    close(fd);
    return size;
}

static enum sd_vote_result read_decision(const struct sd_vote *vote)
{
    char path[ENTRY_BYTES];
    fresh_size(vote->directory);
    off_t size = fresh_size(path_of(vote, DECISION, path));
    return size > 0 && size <= SD_VOTE_OPEN ? (enum sd_vote_result)(size - 1) : SD_VOTE_OPEN;
}

static int name_ballot(const struct sd_vote *vote, const char *voter, char name[LONGEST_NAME])
{
    return snprintf(name, LONGEST_NAME, BALLOT "%016llx-%s", (unsigned long long)vote->proposal,
                    voter);
}

static enum sd_vote_result count_ballots(const struct sd_vote *vote)
{
    char prefix[LONGEST_NAME];
    size_t len = (size_t)name_ballot(vote, "", prefix);
    uint64_t ballots = 0, alike = 0;
    DIR *directory = opendir(vote->directory);
    if (!directory)
        return SD_VOTE_OPEN;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        ballots += strncmp(entry->d_name, BALLOT, strlen(BALLOT)) == 0;
        alike += strncmp(entry->d_name, prefix, len) == 0;
    }
    closedir(directory);
    if (alike != ballots)
        return SD_VOTE_DIFFERENT;
    if (ballots > vote->voters)
        return SD_VOTE_AMBIGUOUS;
    return ballots == vote->voters ? SD_VOTE_GO : SD_VOTE_OPEN;
}

void sd_vote_cast(struct sd_vote *vote, const char *voter, uint64_t proposal)
{
    char made_up[32], name[LONGEST_NAME], path[ENTRY_BYTES];
    uint64_t random = (uint64_t)sd_now();
    /* Two ranks that drew the same name would count once, which can only fail the vote. */
    if (!voter && getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = sd_mix(random, (uintptr_t)vote);
    snprintf(made_up, sizeof made_up, "%016llx", (unsigned long long)random);
    vote->proposal = proposal;
    /* No vote can succeed without this rank, so that one was held by others under the same name. */
    vote->is_stale = !voter && read_decision(vote) == SD_VOTE_GO;
    if (vote->is_stale)
        return;
    name_ballot(vote, voter ? voter : made_up, name);
    /* NFS can report a failure although it made the entry. */
    vote->is_cast = add_file(vote, name, 0, 0) || access(path_of(vote, name, path), F_OK) == 0;
    enum sd_vote_result outcome = vote->is_cast ? count_ballots(vote) : SD_VOTE_UNWRITABLE;
    if (outcome != SD_VOTE_OPEN)
        link_outcome(vote, outcome, DECISION);
}

enum sd_vote_result sd_vote_await(const struct sd_vote *vote, int64_t patience_ns)
{
    if (!vote->is_cast)
        return vote->is_stale ? SD_VOTE_AMBIGUOUS : SD_VOTE_UNWRITABLE;
    int64_t began = sd_steady_now();
    bool has_complained = false;
    for (;;) {
        enum sd_vote_result outcome = read_decision(vote);
        if (outcome != SD_VOTE_OPEN)
            return outcome;
        int64_t waited = sd_steady_now() - began;
        if (waited >= patience_ns) {
            outcome = count_ballots(vote);
            outcome = outcome == SD_VOTE_OPEN ? SD_VOTE_ABSENT : outcome;
            if (!now_exists(link_outcome(vote, outcome, DECISION)) && !has_complained) {
                sd_complain("the job waits until %s can be used again, because other ranks may "
                            "be about to switch arms",
                            vote->directory);
                has_complained = true;
            }
        }
        sd_sleep(SD_MIN(SD_MS + waited / 8, LONGEST_NAP_MS * SD_MS));
    }
}
