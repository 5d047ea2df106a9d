#include "os/windows/system.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

#define LONG_PREFIX L"\\\\?\\"
#define LONG_NETWORK_PREFIX L"\\\\?\\UNC"
#define DEVICE_PREFIX L"\\\\.\\"
#define ROOM_FOR_PREFIX 8

static int errno_of(DWORD error) {
    static const struct {
        DWORD error;
        int number;
    } known[] = {
        {ERROR_FILE_NOT_FOUND, ENOENT},
        {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_INVALID_NAME, ENOENT},
        {ERROR_INVALID_DRIVE, ENOENT},
        {ERROR_DIRECTORY, ENOTDIR},
        {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_SHARING_VIOLATION, EBUSY},
        {ERROR_LOCK_VIOLATION, EBUSY},
        {ERROR_ALREADY_EXISTS, EEXIST},
        {ERROR_FILE_EXISTS, EEXIST},
        {ERROR_DISK_FULL, ENOSPC},
        {ERROR_HANDLE_DISK_FULL, ENOSPC},
        {ERROR_WRITE_PROTECT, EROFS},
        {ERROR_NOT_SAME_DEVICE, EXDEV},
        {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
        {ERROR_NO_UNICODE_TRANSLATION, EILSEQ},
        {WSAEADDRINUSE, EADDRINUSE},
        {WSAEADDRNOTAVAIL, EADDRNOTAVAIL},
        {WSAEAFNOSUPPORT, EAFNOSUPPORT},
        {WSAEACCES, EACCES},
        {WSAEMFILE, EMFILE},
        {WSAENOBUFS, ENOMEM},
    };
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].error == error) return known[i].number;
    }
    return EIO;
}

bool mw_check(bool succeeded) {
    if (!succeeded) errno = errno_of(GetLastError());
    return succeeded;
}

static wchar_t *wide_text(const char *text) {
    int size = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = mw_check(size) ? malloc((size_t)size * sizeof *wide) : NULL;
    if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
    return wide;
}

char *mw_narrow_text(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = size ? malloc((size_t)size) : NULL;
    if (narrow) WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

/* "C:\a" becomes "\\?\C:\a", and "\\server\a" becomes "\\?\UNC\server\a". One that has such a prefix keeps it. */
static void add_prefix(wchar_t *out, const wchar_t *full) {
    bool is_remote = full[0] == L'\\', has_prefix = wcsncmp(full, LONG_PREFIX, wcslen(LONG_PREFIX)) == 0;
    const wchar_t *prefix = has_prefix ? L"" : is_remote ? LONG_NETWORK_PREFIX : LONG_PREFIX;
    const wchar_t *rest = is_remote && !has_prefix ? full + 1 : full;
    wmemcpy(out, prefix, wcslen(prefix));
    wmemmove(out + wcslen(prefix), rest, wcslen(rest) + 1);
}

wchar_t *mw_wide_path(const char *path) {
    wchar_t *given = wide_text(path);
    DWORD size = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    wchar_t *out = given && mw_check(size) ? calloc(ROOM_FOR_PREFIX + size, sizeof *out) : NULL;
    if (out) GetFullPathNameW(given, size, out + ROOM_FOR_PREFIX, NULL);
    free(given);
    /* In any folder, "con.txt" and "com1" name devices, and a server can choose the name of a mod. */
    if (out && wcsncmp(out + ROOM_FOR_PREFIX, DEVICE_PREFIX, wcslen(DEVICE_PREFIX)) == 0) {
        free(out);
        errno = EINVAL;
        return NULL;
    }
    if (out) add_prefix(out, out + ROOM_FOR_PREFIX);
    return out;
}

HANDLE mw_open_shared(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    wchar_t *wide = mw_wide_path(path);
    if (!wide) return INVALID_HANDLE_VALUE;
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(wide, access, sharing, NULL, disposition, flags, NULL);
    mw_check(file != INVALID_HANDLE_VALUE);
    free(wide);
    return file;
}
