/* Tracks which answers must wait for the disk. docs/internals/saving.md explains the whole.
 *
 * A server numbers its commits to the database. Code that writes saved data *depends on* the open commit, and code that
 * reads data from a commit which is not synced yet depends on that commit. Whatever such code sends or changes takes on
 * its dependency, and reaches no player until that commit is synced. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t open;   /* the commit that is gathering writes; the first is 1 */
    uint64_t newest; /* the last commit, open or not, with a write that somebody may be waiting for */
    uint64_t synced; /* the last commit that is on the disk, and on the standby if there is one */
    uint64_t on_disk, on_standby;
    bool has_standby;
    uint64_t dependency; /* of the code that is running, or 0 */
} mw_commits;

static inline bool mw_is_unsynced(const mw_commits *commits, uint64_t commit) {
    return commit > commits->synced;
}

/* The running code has read data that belongs to this commit. */
static inline void mw_depend_on(mw_commits *commits, uint64_t commit) {
    if (commit > commits->dependency) commits->dependency = commit;
}

/* The running code has written saved data. */
static inline void mw_depend_on_open_commit(mw_commits *commits) {
    commits->dependency = commits->newest = commits->open;
}
