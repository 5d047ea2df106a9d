/* The Lua modules that the program is built from. lua/types/ describes them. */
#pragma once

#include <lua.h>
#include <stdbool.h>

#include "moonwire.h"

/* Once it is started, the watchdog interrupts whichever node is being watched; NULL is none. */
void mw_watchdog_start(void);
void mw_watchdog_watch(mw_node *node);

/* After mw_huge_pages_start, each call of mw_huge_pages_step moves a little more of a large heap to huge pages. */
void mw_huge_pages_start(void);
void mw_huge_pages_step(void);

/* `moonwire.core`: nodes for Lua. Also built as a shared module, which is how busted steps real nodes. */
__attribute__((visibility("default"))) int luaopen_moonwire_core(lua_State *L);

/* `moonwire.simnet`: loading it puts every later link of the process on a simulated network. */
__attribute__((visibility("default"))) int luaopen_moonwire_simnet(lua_State *L);

/* `moonwire.udp`: the sockets of the relay and of `find`. */
int luaopen_moonwire_udp(lua_State *L);

/* `moonwire.microhttpd`: as little of it as the dashboard and the page for browsers need. */
int luaopen_moonwire_microhttpd(lua_State *L);

/* Has a server accept up to this many players through a gateway, which must outlive it. False means out of memory. */
struct mw_gateway_carrier;
bool mw_listen_on_gateway(mw_node *node, struct mw_gateway_carrier *gateway, uint32_t players);

/* `moonwire.curses`: as little of ncursesw as the terminal client needs. */
int luaopen_moonwire_curses(lua_State *L);

/* `moonwire.sound`: the sound devices. `moonwire.wav`: reading WAV files. Only a build with voice has them. */
int luaopen_moonwire_sound(lua_State *L);
int luaopen_moonwire_wav(lua_State *L);

/* `moonwire.inotify`: Linux's notices of changes to files, which tell more than libuv's. */
int luaopen_moonwire_inotify(lua_State *L);

/* `moonwire.output`: standard output and error, written by a thread so that a reader who stops holds nothing up. */
int luaopen_moonwire_output(lua_State *L);

/* Gives ENet its own allocator. Must come before ENet makes anything. */
void mw_blocks_start(void);
