#include "store/backup.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/files.h"
#include "os/thread.h"
#include "store/errors.h"

enum { SOURCE, TARGET, TEMPORARY, FOLDER, STATEMENT, TEXT_COUNT };

struct mw_backup {
    char *texts[TEXT_COUNT]; /* allocated by SQLite */
    mw_thread *thread;
    atomic_bool is_done;
    char error[MW_DB_ERROR_BYTES];
};

/* Returns a URI that tells SQLite to read a file as it is, without locks and without its -wal file. */
static char *immutable_uri(const char *path) {
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (; *path; path++) sqlite3_str_appendf(uri, "%%%02X", (unsigned char)*path);
    sqlite3_str_appendall(uri, "?immutable=1");
    return sqlite3_str_finish(uri);
}

static bool give_name(char *const *texts) {
    int64_t size;
    double modified_s;
    if (!mw_file_sync(texts[TEMPORARY])) return false;
    if (!mw_file_stat(texts[TARGET], &size, &modified_s))
        return rename(texts[TEMPORARY], texts[TARGET]) == 0 && mw_file_sync(texts[FOLDER]);
    errno = EEXIST;
    return false;
}

/* The file is created first, because SQLite's own complaint about a wrong path names the temporary file. */
static void copy(mw_backup *self, sqlite3 *source) {
    FILE *empty = fopen(self->texts[TEMPORARY], "wb");
    bool is_created = empty && fclose(empty) == 0;
    if (is_created && sqlite3_exec(source, self->texts[STATEMENT], NULL, NULL, NULL) != SQLITE_OK)
        mw_describe_sqlite_error(source, self->error);
    else if (!is_created || !give_name(self->texts))
        (void)snprintf(self->error, sizeof self->error, "%s", strerror(errno));
    if (self->error[0]) (void)remove(self->texts[TEMPORARY]);
}

static void *run(void *context) {
    mw_backup *self = context;
    sqlite3 *source = NULL;
    if (sqlite3_open_v2(self->texts[SOURCE], &source, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == SQLITE_OK)
        copy(self, source);
    else mw_describe_sqlite_error(source, self->error);
    sqlite3_close(source);
    self->is_done = true;
    return NULL;
}

mw_backup *mw_backup_start(sqlite3 *database, mw_backup_paths paths, bool on_thread) {
    mw_backup *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->texts[SOURCE] = immutable_uri(sqlite3_db_filename(database, "main"));
    self->texts[TARGET] = sqlite3_mprintf("%s", paths.target);
    self->texts[TEMPORARY] = sqlite3_mprintf("%s", paths.temporary);
    self->texts[FOLDER] = sqlite3_mprintf("%s", paths.folder);
    bool looks_like_uri = strncmp(paths.temporary, "file:", strlen("file:")) == 0;
    self->texts[STATEMENT] = sqlite3_mprintf("VACUUM INTO '%s%q'", looks_like_uri ? "./" : "", paths.temporary);
    bool ok = true;
    for (int i = 0; i < TEXT_COUNT; i++) ok = ok && self->texts[i];

    if (ok && on_thread) self->thread = mw_thread_start(run, self);
    if (ok && !on_thread) {
        copy(self, database);
        self->is_done = true;
    }
    if (self->thread || self->is_done) return self;
    mw_backup_destroy(self);
    return NULL;
}

bool mw_backup_is_done(const mw_backup *backup) {
    return backup->is_done;
}

const char *mw_backup_wait(mw_backup *backup) {
    mw_thread_join(backup->thread);
    backup->thread = NULL;
    return backup->error[0] ? backup->error : NULL;
}

void mw_backup_destroy(mw_backup *backup) {
    if (!backup) return;
    mw_backup_wait(backup);
    for (int i = 0; i < TEXT_COUNT; i++) sqlite3_free(backup->texts[i]);
    free(backup);
}
