#include "cli/journal_check.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/identity.h"
#include "journal/journal.h"
#include "local/local.h"

static const char NAME[] = "journal";

#define text(...) arena_printf(&report->arena, __VA_ARGS__)

/* The folder, or else the nearest above it, under which it will be made. NULL after a finding. */
static const char *find_writable(const char *dir, struct report *report)
{
    struct stat status;
    const char *folder = dir;
    while (stat(folder, &status) != 0 && errno == ENOENT && strcmp(folder, ".") != 0)
        folder = dirname(arena_strdup(&report->arena, folder));
    bool missing = folder != dir;
    if (access(text("%s/.", folder), R_OK | W_OK | X_OK) == 0)
        return folder;
    const char *cause = strerror(errno);
    report_add(report, NAME, FINDING_FAIL,
               text("User %s cannot %s the folder %s: %s.", identity_get()->user,
                    missing ? "make" : "write in", dir, cause),
               "Make it, and give it to the user who runs tailrace; or change journal.dir. The "
               "service tailrace@NAME may write only in /var/lib/tailrace/NAME.");
    return NULL;
}

/* Consumers would get every row again, and never hear of those deleted in between. */
static void refuse_new_warehouse(const char *dir, struct report *report)
{
    report_add(report, NAME, FINDING_FAIL,
               text("The journal in %s belongs to a stream with no warehouse, and adding one "
                    "starts a new stream.",
                    dir),
               "Take warehouse.url out again. To start anew, let the outputs catch up and run "
               "\"tailrace drop-stream --yes\" without it; or give the warehouse a stream of its "
               "own, with another journal.dir.");
}

static void check_room(const struct settings *settings, const char *folder, struct report *report)
{
    const char *dir = settings->journal_dir;
    struct statvfs disk;
    struct journal_state state;
    struct error err;
    uint64_t used = journal_inspect(dir, &report->arena, &state, &err) ? state.bytes : 0;
    uint64_t room =
        statvfs(folder, &disk) == 0 ? used + (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
    if (room >= (uint64_t)settings->journal_bytes)
        report_add(report, NAME, FINDING_PASS,
                   text("%s is writable, and has room for journal.max_size.", dir), NULL);
    else
        report_add(report, NAME, FINDING_WARN,
                   text("The disk of %s has room for %.0f MB of journal, which is less than "
                        "journal.max_size. A full disk stops the stream.",
                        dir, (double)room / (1024 * 1024)),
                   "Lower journal.max_size, or make room. Copies need room beside it.");
}

void journal_check(const struct settings *settings, struct report *report)
{
    const char *dir = settings->journal_dir;
    const char *folder = find_writable(dir, report);
    struct error err;
    if (!folder)
        return;
    if (!journal_check_owner(dir, settings->stream, &err))
        report_add(report, NAME, FINDING_FAIL, err.message,
                   *err.hint ? err.hint : "Give each stream a journal.dir of its own.");
    else if (settings->warehouse.text && local_has_state(dir))
        refuse_new_warehouse(dir, report);
    else
        check_room(settings, folder, report);
}
