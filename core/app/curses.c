#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <lauxlib.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "app/app.h"

/* xterm's "report motion while a button is down", which ncurses does not ask for by itself. */
#define REPORT_DRAGS "\033[?1002h"
#define STOP_REPORTING_DRAGS "\033[?1002l"

static int check_int(lua_State *L, int index) {
    return (int)luaL_checkinteger(L, index);
}

static int curses_open(lua_State *L) {
    if (!newterm(NULL, stdout, stdin)) return 0;
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(25);
    start_color();
    use_default_colors();
    mouseinterval(0);
    if (mousemask(ALL_MOUSE_EVENTS | REPORT_MOUSE_POSITION, NULL)) putp(REPORT_DRAGS);
    (void)fflush(stdout);
    lua_pushinteger(L, has_colors() ? COLORS : 0);
    return 1;
}

static int curses_close(lua_State *L) {
    (void)L;
    if (has_mouse()) putp(STOP_REPORTING_DRAGS);
    (void)fflush(stdout);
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

static int push_mouse(lua_State *L) {
    MEVENT event = {0};
    mmask_t state = getmouse(&event) == OK ? event.bstate : 0;
    const char *action = "";
    if (state & REPORT_MOUSE_POSITION) action = "drag";
    if (state & BUTTON1_PRESSED) action = "press";
    if (state & BUTTON1_RELEASED) action = "release";
    if (state & BUTTON4_PRESSED) action = "up";
    if (state & BUTTON5_PRESSED) action = "down";
    lua_pushliteral(L, "mouse");
    lua_pushstring(L, action);
    lua_pushinteger(L, event.x);
    lua_pushinteger(L, event.y);
    return 4;
}

static int curses_read(lua_State *L) {
    wint_t key;
    int result = get_wch(&key);
    if (result == ERR) return 0;
    if (result == KEY_CODE_YES && key == KEY_MOUSE) return push_mouse(L);
    lua_pushstring(L, result == KEY_CODE_YES ? "key" : "char");
    if (result == KEY_CODE_YES) lua_pushstring(L, keyname((int)key));
    else lua_pushinteger(L, key);
    return 2;
}

int luaopen_moonwire_curses(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", curses_open},   {"close", curses_close}, {"colour", curses_colour},
        {"begin", curses_begin}, {"put", curses_put},     {"show", curses_show},
        {"width", curses_width}, {"read", curses_read},   {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
