#include "store/write_behind.h"

/* The real VFS's file follows this in the same block. */
typedef struct {
    sqlite3_file base;
    mw_write_behind *owner;
    sqlite3_int64 size; /* as it will be once the writer has caught up */
} wrapper;

static sqlite3_file *real_file(sqlite3_file *file) {
    return (sqlite3_file *)((wrapper *)file + 1);
}

static mw_writer *writer_of(sqlite3_file *file) {
    return ((wrapper *)file)->owner->writer;
}

static int file_close(sqlite3_file *file) {
    if (writer_of(file)) mw_writer_drain(writer_of(file));
    return real_file(file)->pMethods->xClose(real_file(file));
}

static int file_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset) {
    int result = real_file(file)->pMethods->xRead(real_file(file), data, size, offset);
    if (!writer_of(file) || (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ)) return result;
    mw_writer_overlay(writer_of(file), real_file(file), data, (size_t)size, offset);
    return offset + size <= ((wrapper *)file)->size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    wrapper *self = (wrapper *)file;
    if (offset + size > self->size) self->size = offset + size;
    if (!writer_of(file)) return real_file(file)->pMethods->xWrite(real_file(file), data, size, offset);
    bool ok = mw_writer_write(writer_of(file), real_file(file), (mw_bytes){data, (size_t)size}, offset);
    return ok ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size) {
    ((wrapper *)file)->size = size;
    if (!writer_of(file)) return real_file(file)->pMethods->xTruncate(real_file(file), size);
    return mw_writer_truncate(writer_of(file), real_file(file), size) ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int file_sync(sqlite3_file *file, int flags) {
    if (!writer_of(file)) return real_file(file)->pMethods->xSync(real_file(file), flags);
    return mw_writer_sync(writer_of(file), real_file(file), flags) ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size) {
    wrapper *self = (wrapper *)file;
    int result = writer_of(file) ? SQLITE_OK : real_file(file)->pMethods->xFileSize(real_file(file), &self->size);
    *size = self->size;
    return result;
}

static int file_lock(sqlite3_file *file, int level) {
    return real_file(file)->pMethods->xLock(real_file(file), level);
}

static int file_unlock(sqlite3_file *file, int level) {
    return real_file(file)->pMethods->xUnlock(real_file(file), level);
}

static int file_is_reserved(sqlite3_file *file, int *result) {
    return real_file(file)->pMethods->xCheckReservedLock(real_file(file), result);
}

static int file_control(sqlite3_file *file, int operation, void *argument) {
    return real_file(file)->pMethods->xFileControl(real_file(file), operation, argument);
}

static int file_sector_size(sqlite3_file *file) {
    return real_file(file)->pMethods->xSectorSize(real_file(file));
}

static int file_characteristics(sqlite3_file *file) {
    return real_file(file)->pMethods->xDeviceCharacteristics(real_file(file));
}

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *flags_out) {
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = file_close,
        .xRead = file_read,
        .xWrite = file_write,
        .xTruncate = file_truncate,
        .xSync = file_sync,
        .xFileSize = file_size,
        .xLock = file_lock,
        .xUnlock = file_unlock,
        .xCheckReservedLock = file_is_reserved,
        .xFileControl = file_control,
        .xSectorSize = file_sector_size,
        .xDeviceCharacteristics = file_characteristics,
    };
    mw_write_behind *owner = (mw_write_behind *)vfs;
    sqlite3_vfs *real = owner->real;
    if (!(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) || owner->writer) /* a temporary file, or a backup */
        return real->xOpen(real, path, file, flags, flags_out);

    wrapper *self = (wrapper *)file;
    *self = (wrapper){.owner = owner};
    int result = real->xOpen(real, path, real_file(file), flags, flags_out);
    if (!real_file(file)->pMethods) return result; /* SQLite closes a file that has methods, even after a failure */
    file->pMethods = &methods;
    return result == SQLITE_OK ? file_size(file, &self->size) : result;
}

bool mw_write_behind_register(mw_write_behind *self) {
    sqlite3_vfs *real = sqlite3_vfs_find(NULL);
    if (!real) return false;
    *self = (mw_write_behind){*real, real};
    (void)snprintf(self->name, sizeof self->name, "moonwire-%p", (void *)self);
    self->vfs.zName = self->name;
    self->vfs.szOsFile += (int)sizeof(wrapper);
    self->vfs.xOpen = vfs_open;
    return sqlite3_vfs_register(&self->vfs, false) == SQLITE_OK;
}

void mw_write_behind_unregister(mw_write_behind *self) {
    if (self->real) sqlite3_vfs_unregister(&self->vfs);
}
