#include "os/process.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/windows/system.h"

static UINT console_code_page;

static void restore_console(void) {
    SetConsoleOutputCP(console_code_page);
}

/* `main` is given its arguments in a legacy code page, which loses most of Unicode. */
static char **read_arguments(void) {
    int count;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    char **arguments = wide ? calloc((size_t)count + 1, sizeof *arguments) : NULL;
    for (int i = 0; arguments && i < count; i++) arguments[i] = mw_narrow_text(wide[i]);
    LocalFree(wide);
    return arguments;
}

char **mw_process_start(char **arguments) {
    (void)arguments;
    for (int descriptor = 0; descriptor <= 2; descriptor++) (void)_setmode(descriptor, _O_BINARY);
    console_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8)) (void)atexit(restore_console);
    timeBeginPeriod(1); /* or each wait would be rounded up to 16 ms, which is half of a tick */
    return read_arguments();
}

void mw_process_restart(char **arguments) {
    (void)arguments;
}

void mw_process_keep_files_private(void) {
}

/* The C library is not used, since it holds a lock while it waits, which the process's exit would then wait for. */
void mw_process_write(int descriptor, const char *text, size_t size) {
    HANDLE stream = GetStdHandle(descriptor == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
    for (DWORD count; size && WriteFile(stream, text, (DWORD)size, &count, NULL); size -= count) text += count;
}
