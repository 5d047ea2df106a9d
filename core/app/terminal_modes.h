/* The terminal's modes that curses does not know: reports of the mouse, the focus, pastes and key releases.
 * A shell that is left with them on is unusable, so they are also turned off when the program is suspended or is
 * killed by a signal that can be caught. */
#pragma once

/* Call `save` before curses starts, and `on` after. */
void mw_terminal_modes_save(void);
void mw_terminal_modes_on(void);
void mw_terminal_modes_off(void);

/* Asks whether the terminal has the kitty keyboard protocol. The answer, if any, comes as input. */
void mw_terminal_query_keyboard(void);
/* Turns that protocol on until mw_terminal_modes_off, and asks again. It does nothing the second time. */
void mw_terminal_push_keyboard(void);
