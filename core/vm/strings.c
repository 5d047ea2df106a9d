/* string.find, match, gmatch, gsub and rep, as a mod gets them: the same, but within its budget. */
#include <ctype.h>
#include <string.h>

#include "os/search.h"
#include "vm/budget.h"
#include "vm/matcher.h"
#include "vm/stoppable.h"

/* Captures are left as they are: a match sets those that it counts. */
static void start_matcher(mw_matcher *matcher, lua_State *L, int subject, int pattern) {
    matcher->L = L;
    matcher->subject = mw_check_bytes(L, subject);
    matcher->pattern = mw_check_bytes(L, pattern);
}

static bool take_anchor(mw_matcher *matcher) {
    bool anchored = matcher->pattern.size && matcher->pattern.data[0] == '^';
    matcher->pattern = (mw_bytes){matcher->pattern.data + anchored, matcher->pattern.size - anchored};
    return anchored;
}

/* Turns a position, which counts from 1 or back from the end, into an offset. One past the end gives size + 1. */
static size_t start_offset(lua_State *L, int index, size_t size) {
    lua_Integer position = luaL_optinteger(L, index, 1);
    if (position > (lua_Integer)size + 1) return size + 1;
    if (position > 0) return (size_t)position - 1;
    return position == 0 || position < -(lua_Integer)size ? 0 : size + (size_t)position;
}

/* Without captures, the first one is the whole match. */
static void push_capture(const mw_matcher *matcher, int index, size_t start, size_t end) {
    if (index >= matcher->count && index > 0)
        mw_raise(matcher->L, "invalid capture index %%%d in replacement string", index + 1);
    mw_capture capture = index < matcher->count ? matcher->captures[index] : (mw_capture){start, end, MW_CAPTURE_TEXT};
    if (capture.kind == MW_CAPTURE_OPEN) mw_raise(matcher->L, "unfinished capture");
    if (capture.kind == MW_CAPTURE_POSITION) lua_pushinteger(matcher->L, (lua_Integer)capture.start + 1);
    else mw_push_bytes(matcher->L, (mw_bytes){matcher->subject.data + capture.start, capture.end - capture.start});
}

static int push_captures(const mw_matcher *matcher, int least, size_t start, size_t end) {
    int count = matcher->count > least ? matcher->count : least;
    luaL_checkstack(matcher->L, count, "too many captures");
    for (int index = 0; index < count; index++) push_capture(matcher, index, start, end);
    return count;
}

static bool is_plain(mw_bytes pattern) {
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] && strchr("^$*+?.([%-", pattern.data[i])) return false;
    }
    return true;
}

static int search(lua_State *L, bool for_find) {
    mw_matcher matcher;
    start_matcher(&matcher, L, 1, 2);
    mw_bytes subject = matcher.subject;
    size_t at = start_offset(L, 3, subject.size), end = MW_NO_MATCH;
    matcher.count = 0;
    if (at <= subject.size && for_find && (lua_toboolean(L, 4) || is_plain(matcher.pattern))) {
        const uint8_t *found =
            mw_find_bytes(subject.data + at, subject.size - at, matcher.pattern.data, matcher.pattern.size);
        mw_budget_step(L, subject.size - at);
        if (found) at = (size_t)(found - subject.data), end = at + matcher.pattern.size;
    } else {
        bool anchored = take_anchor(&matcher);
        while (at <= subject.size && (end = mw_match(&matcher, at)) == MW_NO_MATCH && !anchored) at++;
    }
    if (end == MW_NO_MATCH) return lua_pushnil(L), 1;
    if (!for_find) return push_captures(&matcher, 1, at, end);
    lua_pushinteger(L, (lua_Integer)at + 1);
    lua_pushinteger(L, (lua_Integer)end);
    return 2 + push_captures(&matcher, 0, at, end);
}

static int string_find(lua_State *L) {
    return search(L, true);
}

static int string_match(lua_State *L) {
    return search(L, false);
}

/* The upvalues are the subject, the pattern, where to go on, and where the last match ended. */
static int next_match(lua_State *L) {
    mw_matcher matcher;
    start_matcher(&matcher, L, lua_upvalueindex(1), lua_upvalueindex(2));
    size_t last_end = (size_t)lua_tointeger(L, lua_upvalueindex(4));
    for (size_t at = (size_t)lua_tointeger(L, lua_upvalueindex(3)); at <= matcher.subject.size; at++) {
        size_t end = mw_match(&matcher, at);
        if (end == MW_NO_MATCH || end == last_end) continue;
        lua_pushinteger(L, (lua_Integer)end);
        lua_copy(L, -1, lua_upvalueindex(3));
        lua_replace(L, lua_upvalueindex(4));
        return push_captures(&matcher, 1, at, end);
    }
    return 0;
}

static int string_gmatch(lua_State *L) {
    size_t at = start_offset(L, 3, mw_check_bytes(L, 1).size);
    mw_check_bytes(L, 2);
    lua_settop(L, 2);
    lua_pushinteger(L, (lua_Integer)at);
    lua_pushinteger(L, -1);
    lua_pushcclosure(L, next_match, 4);
    return 1;
}

static void add_slice(luaL_Buffer *out, mw_bytes bytes, size_t start, size_t end) {
    luaL_addlstring(out, (const char *)bytes.data + start, end - start);
}

static void add_template(const mw_matcher *matcher, luaL_Buffer *out, size_t start, size_t end) {
    mw_bytes template = mw_check_bytes(matcher->L, 3);
    for (size_t i = 0; i < template.size; i++) {
        mw_budget_step(matcher->L, 1);
        bool escaped = template.data[i] == '%';
        int byte = !escaped ? template.data[i] : ++i < template.size ? template.data[i] : 0;
        if (!escaped || byte == '%') luaL_addchar(out, (char)byte);
        else if (!isdigit(byte)) mw_raise(matcher->L, "invalid use of '%%' in replacement string");
        else if (byte == '0') add_slice(out, matcher->subject, start, end);
        else push_capture(matcher, byte - '1', start, end), luaL_addvalue(out);
    }
}

static void add_replacement(const mw_matcher *matcher, luaL_Buffer *out, size_t start, size_t end) {
    lua_State *L = matcher->L;
    if (lua_isstring(L, 3)) {
        add_template(matcher, out, start, end);
        return;
    }
    if (lua_istable(L, 3)) {
        push_capture(matcher, 0, start, end);
        lua_gettable(L, 3);
    } else {
        lua_pushvalue(L, 3);
        lua_call(L, push_captures(matcher, 1, start, end), 1);
    }
    if (lua_isstring(L, -1)) {
        luaL_addvalue(out);
        return;
    }
    if (lua_toboolean(L, -1)) mw_raise(L, "invalid replacement value (a %s)", luaL_typename(L, -1));
    lua_pop(L, 1);
    add_slice(out, matcher->subject, start, end);
}

static int string_gsub(lua_State *L) {
    mw_matcher matcher;
    start_matcher(&matcher, L, 1, 2);
    lua_Integer most = luaL_optinteger(L, 4, LUA_MAXINTEGER), count = 0;
    luaL_argexpected(L, lua_isstring(L, 3) || lua_istable(L, 3) || lua_isfunction(L, 3), 3, "string/function/table");
    bool anchored = take_anchor(&matcher);
    luaL_Buffer out;
    luaL_buffinit(L, &out);
    size_t at = 0, copied = 0, last_end = MW_NO_MATCH;
    for (bool first = true; count < most && at <= matcher.subject.size && (first || !anchored); first = false) {
        size_t end = mw_match(&matcher, at);
        if (end == MW_NO_MATCH || end == last_end) {
            at++;
            continue;
        }
        add_slice(&out, matcher.subject, copied, at);
        add_replacement(&matcher, &out, at, end);
        at = copied = last_end = end;
        count++;
    }
    add_slice(&out, matcher.subject, copied, matcher.subject.size);
    luaL_pushresult(&out);
    lua_pushinteger(L, count);
    return 2;
}

/* Doubling what is already written takes few steps, however many repeats there are. */
static int string_rep(lua_State *L) {
    mw_bytes piece = mw_check_bytes(L, 1), separator = lua_isnoneornil(L, 3) ? mw_bytes_of("") : mw_check_bytes(L, 3);
    lua_Integer count = luaL_checkinteger(L, 2);
    size_t period = piece.size + separator.size;
    if (count <= 0 || period == 0) return lua_pushliteral(L, ""), 1;
    if ((lua_Unsigned)count > INT32_MAX / period) mw_raise(L, "resulting string too large");
    size_t size = (size_t)count * period;
    luaL_Buffer out;
    char *data = luaL_buffinitsize(L, &out, size);
    memcpy(data, piece.data, piece.size);
    memcpy(data + piece.size, separator.data, separator.size);
    for (size_t done = period; done < size; done *= 2) {
        mw_budget_step(L, done);
        memcpy(data + done, data, done < size - done ? done : size - done);
    }
    luaL_pushresultsize(&out, size - separator.size);
    return 1;
}

void mw_open_stoppable_strings(lua_State *L) {
    static const luaL_Reg functions[] = {{"find", string_find}, {"match", string_match}, {"gmatch", string_gmatch},
                                         {"gsub", string_gsub}, {"rep", string_rep},     {NULL, NULL}};
    lua_getglobal(L, "string");
    luaL_setfuncs(L, functions, 0);
    lua_pop(L, 1);
}
