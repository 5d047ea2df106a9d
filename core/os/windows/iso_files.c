#include "os/windows/iso_files.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "os/windows/system.h"

/* A virus scanner or an indexer opens a new file for a moment, and meanwhile it cannot be renamed. */
#define RENAME_TRIES 10
#define RENAME_PAUSE_MS 10
#define MAX_NAME_CHARACTERS 256

static FILE *stream_of(HANDLE file, const char *mode) {
    if (file == INVALID_HANDLE_VALUE) return NULL;
    int descriptor = _open_osfhandle((intptr_t)file, _O_BINARY | _O_NOINHERIT | (mode[0] == 'a' ? _O_APPEND : 0));
    FILE *stream = descriptor < 0 ? NULL : _fdopen(descriptor, mode);
    if (descriptor < 0) CloseHandle(file);
    else if (!stream) _close(descriptor);
    return stream;
}

FILE *mw_fopen(const char *path, const char *mode) {
    bool reads = mode[0] == 'r', updates = strchr(mode, '+') != NULL;
    DWORD access = (reads || updates ? GENERIC_READ : 0) | (!reads || updates ? GENERIC_WRITE : 0);
    DWORD disposition = reads ? OPEN_EXISTING : mode[0] == 'a' ? OPEN_ALWAYS : CREATE_ALWAYS;
    return stream_of(mw_open_shared(path, access, disposition, FILE_ATTRIBUTE_NORMAL), mode);
}

FILE *mw_tmpfile(void) {
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH];
    if (!mw_check(GetTempPathW(MAX_PATH + 1, folder) && GetTempFileNameW(folder, L"mw", 0, path))) return NULL;
    HANDLE file =
        CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, NULL);
    mw_check(file != INVALID_HANDLE_VALUE);
    return stream_of(file, "w+b");
}

/* MOVEFILE_WRITE_THROUGH stands in for syncing the folder, which Windows cannot do. */
static bool replace(const wchar_t *from, const wchar_t *to) {
    for (int tries = 1; !mw_check(MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)); tries++) {
        if (tries == RENAME_TRIES || (errno != EBUSY && errno != EACCES)) return false;
        Sleep(RENAME_PAUSE_MS);
    }
    return true;
}

int mw_rename(const char *from, const char *to) {
    wchar_t *wide_from = mw_wide_path(from), *wide_to = wide_from ? mw_wide_path(to) : NULL;
    bool is_renamed = wide_to && replace(wide_from, wide_to);
    free(wide_from);
    free(wide_to);
    return is_renamed ? 0 : -1;
}

int mw_remove(const char *path) {
    wchar_t *wide = mw_wide_path(path);
    bool is_removed = wide && (mw_check(DeleteFileW(wide)) || RemoveDirectoryW(wide));
    free(wide);
    return is_removed ? 0 : -1;
}

char *mw_getenv(const char *name) {
    static _Thread_local char *last;
    wchar_t wide_name[MAX_NAME_CHARACTERS];
    bool has_name = MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, MAX_NAME_CHARACTERS);
    const wchar_t *value = has_name ? _wgetenv(wide_name) : NULL;
    free(last);
    return last = value ? mw_narrow_text(value) : NULL;
}
