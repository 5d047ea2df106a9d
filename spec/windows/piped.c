/* piped PROGRAM ARGUMENT... runs a program with its own standard input passed on through a Windows pipe, as a Windows
 * shell would give it. Wine passes a Linux pipe on as something that libuv cannot read. */
#include <stdbool.h>
#include <wchar.h>
#include <windows.h>

static DWORD WINAPI pass_input(void *pipe) {
    char text[4096];
    DWORD size;
    while (ReadFile(GetStdHandle(STD_INPUT_HANDLE), text, sizeof text, &size, NULL) && size)
        WriteFile(pipe, text, size, &size, NULL);
    return !CloseHandle(pipe);
}

int wmain(void) {
    wchar_t *line = GetCommandLineW();
    line = wcschr(line + 1, line[0] == L'"' ? L'"' : L' ') + 1;
    STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    HANDLE pipe, job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {{.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE}};
    DWORD status = 1;
    if (!CreatePipe(&start.hStdInput, &pipe, NULL, 0) ||
        !SetHandleInformation(start.hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) ||
        !CreateProcessW(NULL, line + wcsspn(line, L" "), NULL, NULL, true, 0, NULL, NULL, &start, &child))
        return 1;
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, child.hProcess); /* so that it ends if this is killed */
    CreateThread(NULL, 0, pass_input, pipe, 0, NULL);
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    return (int)status;
}
