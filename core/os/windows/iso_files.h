/* Gives ISO C's functions for files the meaning that they have on Linux. Windows's own take paths in a legacy code
 * page, cannot rename over a file, and keep an open file from being renamed or removed. packaging/windows.cmake
 * includes this ahead of each file of Moonwire and of Lua. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Every file is binary, whatever the mode says. */
FILE *mw_fopen(const char *path, const char *mode);
FILE *mw_tmpfile(void);
int mw_rename(const char *from, const char *to);
int mw_remove(const char *path);
/* The result lasts until this thread's next call. */
char *mw_getenv(const char *name);

#define fopen mw_fopen
#define tmpfile mw_tmpfile
#define rename mw_rename
#define remove mw_remove
#define getenv mw_getenv
/* Lua would seek with a long, which has 32 bits here. */
#define l_fseek _fseeki64
#define l_ftell _ftelli64
#define l_seeknum long long
/* Lua reopens a chunk only to read it in binary. */
#define freopen(path, mode, file) (rewind(file), (file))
