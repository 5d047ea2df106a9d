#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <lauxlib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "app/app.h"
#include "app/terminal_modes.h"

/* terminfo gives the start of a mouse report to ncurses's own parser. This takes it back, for events.lua. */
#define MOUSE_REPORT "\033[<"
#define KEY_MOUSE_REPORT (KEY_MAX + 1000)
#define ESCAPE_DELAY_MS 25

static int check_int(lua_State *L, int index) {
    return (int)luaL_checkinteger(L, index);
}

static int curses_open(lua_State *L) {
    mw_terminal_modes_save();
    if (!newterm(NULL, stdout, stdin)) return 0;
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    start_color();
    use_default_colors();
    define_key(MOUSE_REPORT, KEY_MOUSE_REPORT);
    define_key("\033[1;2A", KEY_SR); /* Shift with an arrow, which some entries lack too */
    define_key("\033[1;2B", KEY_SF);
    refresh(); /* enters the alternate screen, which has keyboard modes of its own */
    mw_terminal_modes_on();
    lua_pushinteger(L, has_colors() ? COLORS : 0);
    return 1;
}

static int curses_close(lua_State *L) {
    (void)L;
    mw_terminal_modes_off();
    flushinp(); /* reports that have not been read would reach the shell */
    endwin();
    return 0;
}

static int curses_colour(lua_State *L) {
    init_pair((short)check_int(L, 1), (short)check_int(L, 2), (short)check_int(L, 3));
    return 0;
}

static int curses_begin(lua_State *L) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resizeterm(size.ws_row, size.ws_col);
    }
    erase();
    lua_pushinteger(L, COLS);
    lua_pushinteger(L, LINES);
    return 2;
}

static int curses_put(lua_State *L) {
    attr_t attributes = A_NORMAL;
    for (const char *flag = luaL_optstring(L, 5, ""); *flag; flag++) {
        attributes |= *flag == 'b' ? A_BOLD : *flag == 'd' ? A_DIM : *flag == 'r' ? A_REVERSE : A_UNDERLINE;
    }
    attr_set(attributes, (short)check_int(L, 4), NULL);
    mvaddstr(check_int(L, 2), check_int(L, 1), luaL_checkstring(L, 3));
    return 0;
}

static int curses_show(lua_State *L) {
    bool has_cursor = !lua_isnoneornil(L, 1);
    curs_set(has_cursor);
    if (has_cursor) move(check_int(L, 2), check_int(L, 1));
    refresh();
    return 0;
}

static int curses_width(lua_State *L) {
    lua_pushinteger(L, wcwidth((wchar_t)check_int(L, 1)));
    return 1;
}

static int curses_query_keyboard(lua_State *L) {
    (void)L;
    mw_terminal_query_keyboard();
    return 0;
}

static int curses_push_keyboard(lua_State *L) {
    (void)L;
    mw_terminal_push_keyboard();
    return 0;
}

static int curses_read(lua_State *L) {
    wint_t key;
    int result = get_wch(&key);
    if (result == ERR) return 0;
    lua_pushstring(L, result == KEY_CODE_YES ? "key" : "char");
    if (result == KEY_CODE_YES) lua_pushstring(L, key == KEY_MOUSE_REPORT ? "MOUSE" : keyname((int)key));
    else lua_pushinteger(L, key);
    return 2;
}

int luaopen_moonwire_curses(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", curses_open},
        {"close", curses_close},
        {"colour", curses_colour},
        {"begin", curses_begin},
        {"put", curses_put},
        {"show", curses_show},
        {"width", curses_width},
        {"read", curses_read},
        {"query_keyboard", curses_query_keyboard},
        {"push_keyboard", curses_push_keyboard},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
