#include "os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/windows/system.h"

/* Windows counts time in steps of 100 ns since 1601. */
#define STEP_NS 100
#define STEPS_PER_S 10000000LL
#define STEPS_BEFORE_1970 (11644473600LL * STEPS_PER_S)

struct mw_folder {
    HANDLE search;
    WIN32_FIND_DATAW entry;
    char *name; /* NULL until the first entry, which opening has found, is given out */
};

mw_folder *mw_folder_open(const char *path) {
    size_t size = strlen(path) + sizeof "/*";
    char *pattern = malloc(size);
    if (pattern) (void)snprintf(pattern, size, "%s/*", path);
    wchar_t *wide = pattern ? mw_wide_path(pattern) : NULL;
    mw_folder *folder = wide ? calloc(1, sizeof *folder) : NULL;
    if (folder) folder->search = FindFirstFileW(wide, &folder->entry);
    bool is_open = folder && mw_check(folder->search != INVALID_HANDLE_VALUE);
    free(pattern);
    free(wide);
    if (is_open) return folder;
    free(folder);
    return NULL;
}

const char *mw_folder_next(mw_folder *folder, mw_file_kind *kind) {
    if (folder->name && !FindNextFileW(folder->search, &folder->entry)) return NULL;
    free(folder->name);
    *kind = folder->entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? MW_FILE_FOLDER : MW_FILE_REGULAR;
    return folder->name = mw_narrow_text(folder->entry.cFileName);
}

void mw_folder_close(mw_folder *folder) {
    if (!folder) return;
    FindClose(folder->search);
    free(folder->name);
    free(folder);
}

bool mw_folder_make(const char *path) {
    int64_t size;
    double modified_s;
    if (mw_file_stat(path, &size, &modified_s)) return true; /* making a drive's root fails as if it were forbidden */
    wchar_t *wide = mw_wide_path(path);
    bool exists = wide && (mw_check(CreateDirectoryW(wide, NULL)) || errno == EEXIST);
    free(wide);
    return exists;
}

static HANDLE open_existing(const char *path, DWORD access) {
    return mw_open_shared(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

/* Closes a file, and returns whether what was just done with it succeeded. */
static bool finish(HANDLE file, bool succeeded) {
    mw_check(succeeded);
    CloseHandle(file);
    return succeeded;
}

static int64_t join_halves(DWORD high, DWORD low) {
    return (int64_t)((uint64_t)high << 32 | low);
}

static int64_t to_ns(int64_t steps) {
    return (int64_t)((uint64_t)(steps - STEPS_BEFORE_1970) * STEP_NS);
}

static bool identify(const char *path, mw_file_identity *identity) {
    BY_HANDLE_FILE_INFORMATION info;
    FILE_BASIC_INFO times;
    HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE) return false;
    if (!finish(file, GetFileInformationByHandle(file, &info) &&
                          GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times)))
        return false;
    int64_t modified = times.LastWriteTime.QuadPart, changed = times.ChangeTime.QuadPart; /* FAT has no such time */
    *identity = (mw_file_identity){info.dwVolumeSerialNumber, join_halves(info.nFileIndexHigh, info.nFileIndexLow),
                                   join_halves(info.nFileSizeHigh, info.nFileSizeLow), to_ns(modified),
                                   to_ns(changed ? changed : modified)};
    return true;
}

bool mw_file_stat(const char *path, int64_t *size, double *modified_s) {
    mw_file_identity identity;
    if (!identify(path, &identity)) return false;
    *size = identity.size;
    *modified_s = (double)identity.modified_ns / MW_NS_PER_S;
    return true;
}

/* A file's times come from a clock that steps every 16 ms, or every 2 s if they have no fractions. */
bool mw_file_stamp(const char *path, mw_file_identity *stamp) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    if (!identify(path, stamp)) return false;
    int64_t step_ns = (int64_t)((stamp->changed_ns % (int64_t)MW_NS_PER_S ? 32 : 2032) * MW_NS_PER_MS);
    errno = EAGAIN;
    return stamp->changed_ns < to_ns(join_halves(now.dwHighDateTime, now.dwLowDateTime)) - step_ns;
}

bool mw_file_has_writer(const char *path) {
    wchar_t *wide = mw_wide_path(path);
    if (!wide) return false;
    HANDLE file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
    bool is_refused = file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_SHARING_VIOLATION;
    if (file != INVALID_HANDLE_VALUE) CloseHandle(file);
    free(wide);
    return is_refused;
}

bool mw_file_touch(const char *path) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    HANDLE file = open_existing(path, FILE_WRITE_ATTRIBUTES);
    return file != INVALID_HANDLE_VALUE && finish(file, SetFileTime(file, NULL, NULL, &now));
}

bool mw_file_truncate(const char *path, int64_t size) {
    HANDLE file = open_existing(path, GENERIC_WRITE);
    return file != INVALID_HANDLE_VALUE &&
           finish(file,
                  SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = size}, NULL, FILE_BEGIN) && SetEndOfFile(file));
}

/* A folder cannot be synced. iso_files.c makes each rename durable instead. */
bool mw_file_sync(const char *path) {
    wchar_t *wide = mw_wide_path(path);
    DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    free(wide);
    if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY) return true;
    HANDLE file = open_existing(path, GENERIC_WRITE);
    return file != INVALID_HANDLE_VALUE && finish(file, FlushFileBuffers(file));
}

bool mw_disk_free_bytes(const char *path, int64_t *bytes) {
    wchar_t *wide = mw_wide_path(path), volume[MAX_PATH];
    ULARGE_INTEGER available = {0};
    bool is_known = wide && mw_check(GetVolumePathNameW(wide, volume, MAX_PATH) &&
                                     GetDiskFreeSpaceExW(volume, &available, NULL, NULL));
    free(wide);
    if (is_known) *bytes = (int64_t)available.QuadPart;
    return is_known;
}
