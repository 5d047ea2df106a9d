/* What the files of this folder share. Moonwire's paths are UTF-8, and its errors are errno's, on every system. */
#pragma once

#include <stdbool.h>
#include <windows.h>

/* Returns an absolute path in the form that has no limit of 260 characters, for the caller to free. NULL sets errno. */
wchar_t *mw_wide_path(const char *path);
/* Returns text for the caller to free, or NULL. */
char *mw_narrow_text(const wchar_t *text);
/* Opens a file or a folder so that others can still read, write, rename and remove it. A failure sets errno. */
HANDLE mw_open_shared(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Returns `succeeded`. If that is false, it first sets errno from the last error of Windows or its sockets. */
bool mw_check(bool succeeded);
