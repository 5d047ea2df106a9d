#include "disk.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILES 16

/* What a write or a truncation replaced. */
typedef struct undo {
    struct undo *earlier;
    sqlite3_int64 file_size, offset;
    int size;
    char bytes[];
} undo;

typedef struct {
    sqlite3_file *file; /* NULL for a free entry */
    const sqlite3_io_methods *real;
    sqlite3_io_methods methods;
    const char *path;
    undo *latest;
    bool is_dead;
} watched;

static sqlite3_vfs *real_vfs;
static watched files[MAX_FILES];

static watched *find(const sqlite3_file *file) {
    for (int i = 0; i < MAX_FILES; i++) {
        if (files[i].file == file) return &files[i];
    }
    abort();
}

static void remember(watched *self, sqlite3_int64 offset, int size) {
    undo *old = malloc(sizeof *old + (size_t)size);
    if (!old) abort();
    *old = (undo){self->latest, .offset = offset, .size = size};
    self->real->xFileSize(self->file, &old->file_size);
    self->real->xRead(self->file, old->bytes, size, offset);
    self->latest = old;
}

/* Returns how many it forgot. */
static int forget(watched *self, bool undoes) {
    int count = 0;
    for (undo *old; (old = self->latest); free(old), count++) {
        self->latest = old->earlier;
        if (!undoes) continue;
        self->real->xWrite(self->file, old->bytes, old->size, old->offset);
        self->real->xTruncate(self->file, old->file_size);
    }
    return count;
}

static int file_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    watched *self = find(file);
    if (self->is_dead) return SQLITE_IOERR_WRITE;
    remember(self, offset, size);
    return self->real->xWrite(file, data, size, offset);
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size) {
    enum { PIECE_BYTES = 65536 };
    watched *self = find(file);
    if (self->is_dead) return SQLITE_IOERR_TRUNCATE;
    sqlite3_int64 end;
    self->real->xFileSize(file, &end);
    for (sqlite3_int64 offset = size; offset < end; offset += PIECE_BYTES) remember(self, offset, PIECE_BYTES);
    return self->real->xTruncate(file, size);
}

static int file_sync(sqlite3_file *file, int flags) {
    (void)flags;
    watched *self = find(file);
    if (self->is_dead) return SQLITE_IOERR_FSYNC;
    forget(self, false);
    return SQLITE_OK;
}

static int file_close(sqlite3_file *file) {
    watched *self = find(file);
    forget(self, false);
    self->file = NULL;
    return self->real->xClose(file);
}

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *flags_out) {
    (void)vfs;
    int result = real_vfs->xOpen(real_vfs, path, file, flags, flags_out);
    if (result != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL))) return result;
    watched *self = find(NULL);
    *self = (watched){file, file->pMethods, *file->pMethods, path};
    self->methods.xWrite = file_write;
    self->methods.xTruncate = file_truncate;
    self->methods.xSync = file_sync;
    self->methods.xClose = file_close;
    file->pMethods = &self->methods;
    return SQLITE_OK;
}

void disk_install(void) {
    static sqlite3_vfs vfs;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "trial";
    vfs.xOpen = vfs_open;
    sqlite3_vfs_register(&vfs, true);
}

/* (name, cuts_power) ends the writes to each open file that has the name in its path. */
static int disk_kill(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    bool cuts_power = lua_toboolean(L, 2);
    int lost = 0;
    for (int i = 0; i < MAX_FILES; i++) {
        if (!files[i].file || !strstr(files[i].path, name)) continue;
        files[i].is_dead = true;
        lost += forget(&files[i], cuts_power);
    }
    lua_pushinteger(L, cuts_power ? lost : 0);
    return 1;
}

const luaL_Reg disk_functions[] = {{"kill", disk_kill}, {NULL, NULL}};
