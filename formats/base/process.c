#include "formats/base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/text.h"

sd_strings sd_terminated_words(const sd_strings *words)
{
    sd_strings copy = {0};
    SD_EACH (word, words)
        sd_push(&copy, sd_strdup(*word));
    sd_push(&copy, NULL);
    return copy;
}

static _Noreturn void execute(char *const *command)
{
    execvp(command[0], command);
    int cause = errno;
    bool is_setting = cause == ENOENT && strchr(command[0], '=');
    char *name = sd_printable(command[0]);
    name[is_setting ? strcspn(name, "=") + 1 : strlen(name)] = '\0';
    dprintf(STDERR_FILENO, "stepdiff: cannot run %s%s\n", name,
            is_setting ? "...: put `env` before the settings" : sd_format(": %s", strerror(cause)));
    _exit(cause == ENOENT ? SD_STATUS_NOT_FOUND : SD_STATUS_CANNOT_RUN);
}

pid_t sd_process_start(const struct sd_process *process, struct sd_error *err)
{
    signal(SIGCHLD, SIG_DFL); /* while it is ignored, the kernel discards exit statuses */
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid < 0 ? sd_fail_errno(err, "cannot start a process") : pid;
    if (process->own_session) {
        setsid();
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
    }
    prctl(PR_SET_PDEATHSIG, process->death_signal);
    if (getppid() != parent)
        raise(SIGKILL);
    sigprocmask(SIG_SETMASK, process->blocked ? process->blocked : &(sigset_t){0}, NULL);
    for (int fd = 0; process->streams && fd < 3; fd++)
        fcntl(dup2(process->streams[fd], fd), F_SETFD, 0);
    /* Given a name without a value, glibc's putenv unsets the variable. */
    SD_EACH (variable, &process->variables)
        putenv(*variable);
    if (process->directory &&
        (chdir(process->directory) < 0 || setenv("PWD", process->directory, true) < 0)) {
        dprintf(STDERR_FILENO, "stepdiff: %s: %s\n", process->directory, strerror(errno));
        _exit(SD_STATUS_CANNOT_RUN);
    }
    alarm(process->limit_s);
    execute(process->command);
}

int sd_shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int sd_process_wait(pid_t pid)
{
    int status = 0;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return pid < 0 ? -1 : sd_shell_status(status);
}

int sd_process_run(struct sd_process process, const char *input, char **output,
                   struct sd_error *err)
{
    int streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = memfd_create("stream", MFD_CLOEXEC);
    process.streams = streams;
    pid_t pid = streams[2] < 0 || pwrite(streams[0], input, strlen(input), 0) < 0
                    ? sd_fail_errno(err, process.command[0])
                    : sd_process_start(&process, err);
    int status = sd_process_wait(pid);
    bool has_errors = status && lseek(streams[STDERR_FILENO], 0, SEEK_END) > 0;
    int said = streams[has_errors ? STDERR_FILENO : STDOUT_FILENO];
    size_t size = (size_t)SD_MAX(lseek(said, 0, SEEK_END), 0);
    *output = sd_alloc(size + 1, 1);
    if (pread(said, *output, size, 0) < 0)
        **output = '\0';
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    return status;
}

/* Returns how many children were signalled. waitid fails for any process that is not one. */
static int signal_children(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        siginfo_t info;
        if (pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
            count += kill(pid, SIGKILL) == 0;
    }
    closedir(processes);
    return count;
}

bool sd_kill_children(int seconds)
{
    for (int waited_ms = 0; waited_ms < seconds * 1000; waited_ms += 10) {
        pid_t ended;
        do
            ended = waitpid(-1, NULL, WNOHANG);
        while (ended > 0);
        if (ended < 0 || !signal_children())
            return ended < 0;
        usleep(10000);
    }
    return false;
}
