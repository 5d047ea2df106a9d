#include "app/terminal_modes.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "os/process.h"

/* The mouse is read as xterm's SGR reports, which terminals send whatever their terminfo says.
 * ncurses would follow terminfo, and under tmux that means no drags and at most 223 columns. */
#define REPORTS_ON "\033[?1002h\033[?1003h\033[?1006h\033[?1004h\033[?2004h"
#define REPORTS_OFF "\033[?2004l\033[?1004l\033[?1006l\033[?1003l\033[?1002l"

/* The kitty keyboard protocol. 31 asks for every key as an escape code, with its releases and its text. */
#define KEYBOARD_QUERY "\033[?u"
#define KEYBOARD_PUSH "\033[>31u"
#define KEYBOARD_POP "\033[<u"

static const int CAUGHT[] = {SIGTSTP, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU,
                             SIGABRT, SIGBUS,  SIGFPE, SIGILL,  SIGSEGV};
#define CAUGHT_COUNT (sizeof CAUGHT / sizeof *CAUGHT)

static struct sigaction previous[CAUGHT_COUNT];
static volatile sig_atomic_t is_on, has_keyboard;
static struct termios shell_settings;
static char leave_screen[256]; /* what endwin would send, which a signal handler cannot call */

static void send_text(const char *text) {
    mw_process_write(STDOUT_FILENO, text, strlen(text));
}

static void send_off(void) {
    send_text(has_keyboard ? KEYBOARD_POP REPORTS_OFF : REPORTS_OFF);
}

static void give_back_terminal(void) {
    if (!is_on) return;
    send_off();
    is_on = has_keyboard = 0;
    send_text(leave_screen);
    (void)tcsetattr(STDIN_FILENO, TCSANOW, &shell_settings);
}

/* For SIGTSTP the previous handler is ncurses's, which leaves the screen, stops, and returns once it has redrawn. */
static void on_signal(int number) {
    int saved_errno = errno;
    size_t index = 0;
    while (CAUGHT[index] != number) index++;
    if (number == SIGTSTP) {
        if (is_on) send_off();
        previous[index].sa_handler(number);
        if (is_on) send_text(has_keyboard ? REPORTS_ON KEYBOARD_PUSH : REPORTS_ON);
    } else {
        give_back_terminal();
        (void)sigaction(number, &previous[index], NULL);
        (void)raise(number);
    }
    errno = saved_errno;
}

/* A signal that the program ignores or handles, as a host does SIGHUP, does not end it, and is left alone.
 * The handler of a fault can only be a sanitizer's, which does end it. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (size_t index = 0; index < CAUGHT_COUNT; index++) {
        int number = CAUGHT[index];
        struct sigaction current;
        if (sigaction(number, NULL, &current) != 0 || current.sa_handler == on_signal) continue;
        bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGFPE;
        bool is_wanted = number == SIGTSTP ? current.sa_handler != SIG_IGN && current.sa_handler != SIG_DFL
                                           : is_fault || current.sa_handler == SIG_DFL;
        if (is_wanted) (void)sigaction(number, &action, &previous[index]);
    }
}

static const char *capability(const char *name) {
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : "";
}

void mw_terminal_modes_save(void) {
    (void)tcgetattr(STDIN_FILENO, &shell_settings);
}

void mw_terminal_modes_on(void) {
    static bool has_exit_handler;
    if (!has_exit_handler) has_exit_handler = atexit(give_back_terminal) == 0;
    (void)snprintf(leave_screen, sizeof leave_screen, "\033[m%s%s%s", capability("cnorm"), capability("rmkx"),
                   capability("rmcup"));
    catch_signals();
    is_on = 1;
    send_text(REPORTS_ON);
}

void mw_terminal_modes_off(void) {
    send_off();
    is_on = has_keyboard = 0;
}

void mw_terminal_query_keyboard(void) {
    send_text(KEYBOARD_QUERY);
}

void mw_terminal_push_keyboard(void) {
    if (has_keyboard) return;
    has_keyboard = 1;
    send_text(KEYBOARD_PUSH KEYBOARD_QUERY);
}
