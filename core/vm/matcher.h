/* Lua's patterns, matched within the running callback's budget. The stock matcher can backtrack for years
 * without running an instruction, so no hook could stop it. Malformed patterns raise. */
#pragma once

#include "vm/stack.h"

#define MW_MAX_CAPTURES 32

typedef struct {
    size_t start, end;
    enum { MW_CAPTURE_OPEN, MW_CAPTURE_TEXT, MW_CAPTURE_POSITION } kind;
} mw_capture;

/* The caller sets `L`, `subject` and `pattern`. */
typedef struct {
    lua_State *L;
    mw_bytes subject, pattern;
    int depth, count;
    mw_capture captures[MW_MAX_CAPTURES];
} mw_matcher;

#define MW_NO_MATCH SIZE_MAX

/* Matches the pattern at exactly this offset. Returns the offset of the match's end, or MW_NO_MATCH. */
size_t mw_match(mw_matcher *matcher, size_t at);
