/* For the shared library alone. It has Lua inside it and hidden, so that a game's own Lua, whose functions have the
 * same names, never takes its place. Debian builds that archive for programs: it reaches the standard streams in a way
 * that only works if they are in the same file. So the linker's --wrap points it at these copies. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern FILE *__real_stdin, *__real_stdout, *__real_stderr;
__attribute__((used)) FILE *__wrap_stdin, *__wrap_stdout, *__wrap_stderr;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((constructor)) static void copy_streams(void) {
    __wrap_stdin = __real_stdin;
    __wrap_stdout = __real_stdout;
    __wrap_stderr = __real_stderr;
}
