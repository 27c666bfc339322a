#include "output/http/aws_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    MAX_OUTPUT_BYTES = 64 * 1024,
    POLL_MS = 20,
};

/* Returns an errno. The child inherits no descriptor, so it can hold none of our locks. */
static int spawn(const char *command, int output, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);

    char shell[] = "/bin/sh";
    char flag[] = "-c";
    char *words[] = {shell, flag, mem_strdup(command), NULL};
    int failure = posix_spawn(pid, shell, &files, &attributes, words, environ);
    free(words[2]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* True, with its status, if the child ended in time. A daemon that it leaves may keep the pipe
 * open, so the end of the output is not waited for. */
static bool collect(pid_t pid, int input, int64_t deadline_ms, struct stop *stop,
                    struct buffer *out, int *status)
{
    struct pollfd watch = {.fd = input, .events = POLLIN};
    bool ended = false;
    while (out->size <= MAX_OUTPUT_BYTES) {
        if (poll(&watch, 1, ended ? 0 : POLL_MS) > 0) {
            char bytes[4096];
            ssize_t size = read(input, bytes, sizeof bytes);
            if (size > 0)
                buffer_add(out, bytes, (size_t)size);
            else
                watch.fd = -1;
        } else if (ended) {
            break;
        }
        ended = ended || waitpid(pid, status, WNOHANG) != 0;
        if (!ended && (stop_is_raised(stop) || clock_monotonic_ms() >= deadline_ms))
            break;
    }
    return ended;
}

bool aws_process_run(const char *command, int64_t timeout_ms, struct stop *stop, struct buffer *out,
                     struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(err, ERROR_RETRY, "cannot be started: %s", strerror(errno));
    pid_t pid = 0;
    int failure = spawn(command, ends[1], &pid);
    close(ends[1]);
    int status = 0;
    if (!failure && !collect(pid, ends[0], clock_monotonic_ms() + timeout_ms, stop, out, &status)) {
        kill(-pid, SIGKILL);
        waitpid(pid, &status, 0);
        failure = ETIMEDOUT;
    }
    close(ends[0]);
    if (out->size > MAX_OUTPUT_BYTES)
        return error_set(err, ERROR_SETUP, "printed more than 64 KB");
    if (failure == ETIMEDOUT)
        return error_set(err, ERROR_RETRY, "did not end within the output's timeout");
    if (failure)
        return error_set(err, ERROR_RETRY, "cannot be started: %s", strerror(failure));
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_RETRY, "was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status))
        return error_set(err, ERROR_SETUP, "exited with status %d", WEXITSTATUS(status));
    return true;
}
