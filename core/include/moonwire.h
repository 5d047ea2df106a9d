/* Moonwire: a scriptable multiplayer network core. docs/reference/library.md is the guide to this header.
 *
 * Threads. A node is one server or one client. The library has no loop or signal handler, and nodes share nothing.
 * A node, and any two joined by mw_pair or mw_host, must be used by one thread at a time. So must a value. The library
 * starts threads only to time scripts, write or back up a server's database (see the option `writer_thread`), send a
 * busy server's datagrams, hash a password, look up a name or make a web request. Some outlive their node, so never
 * unload the library.
 *
 * Ownership. An `mw_value *` that you pass is taken, even if the call fails. One that you are given is yours, to pass
 * on or to mw_free. A `const mw_value *` is only lent: a part of a value lives as long as the whole. Strings are
 * copied.
 *
 * Errors. A call that fails changes nothing, sets its outputs to 0 or NULL, and leaves a message for mw_error.
 * An output that you do not want may be NULL.
 *
 * Compatibility. Later versions only add functions, constants, options and events. */
#ifndef MOONWIRE_H
#define MOONWIRE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MW_VERSION "0.1.0"

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

typedef struct mw_node mw_node;
typedef struct mw_value mw_value;

typedef enum {
    MW_OK = 0,
    MW_NO_MEMORY = 1,
    MW_MALFORMED = 2, /* the node is NULL, or a value was built wrongly */
    MW_FAILED = 3,    /* the node refused; a listener's own error is only a `log` event */
    MW_NOT_FOUND = 4, /* there is no such entity, binding or action */
    MW_BUSY = 5,      /* not allowed inside an mw_game_fn */
} mw_result;

/* The library's version, which may be later than MW_VERSION. */
const char *mw_version(void);

/* ---- Values: Lua's plain data. NULL is nil. ---- */

typedef enum {
    MW_IS_NIL = 0,
    MW_IS_BOOL = 1,
    MW_IS_INT = 2,
    MW_IS_FLOAT = 3,
    MW_IS_STRING = 4,
    MW_IS_TABLE = 5,
    MW_IS_ENTITY = 6,
    MW_IS_PLAYER = 7,
} mw_value_type;

/* Building needs no checks. A mistake, or a lack of memory, is kept in the value and fails the call that takes it. */
mw_value *mw_new_bool(int value);
mw_value *mw_new_int(int64_t value);
mw_value *mw_new_float(double value);
mw_value *mw_new_string(const char *text); /* NULL gives nil */
mw_value *mw_new_bytes(const void *data, size_t size);
mw_value *mw_new_entity(uint64_t id);
mw_value *mw_new_player(uint64_t id);
mw_value *mw_new_table(void);
/* A new key for the option `secret`, as 64 hex digits. Keep it: it is the player's account, or the server's identity.
 */
mw_value *mw_new_secret(void);
mw_value *mw_copy(const mw_value *value);
void mw_free(mw_value *value);

/* Both return `table`, so that they nest. Putting NULL removes the key. Tables nest at most 32 deep. */
mw_value *mw_put(mw_value *table, const char *key, mw_value *value);
mw_value *mw_append(mw_value *table, mw_value *value);

/* Reading needs none either: what is absent, or of another type, reads as NULL, 0 or "". */
mw_value_type mw_type_of(const mw_value *value);
/* As in Lua, all but nil and false is true. */
int mw_to_bool(const mw_value *value);
/* Each takes either kind of number; a float is cut towards 0, and is 0 if it does not fit. */
int64_t mw_to_int(const mw_value *value);
double mw_to_float(const mw_value *value);
/* Ends in a 0 byte, which `*size` does not count. It may hold others, and need not be UTF-8. */
const char *mw_to_string(const mw_value *value, size_t *size);
/* Of an entity or a player. No id is 0. */
uint64_t mw_to_id(const mw_value *value);
const mw_value *mw_get(const mw_value *table, const char *key);
/* A table's list, counted from 0. */
size_t mw_count(const mw_value *table);
const mw_value *mw_at(const mw_value *table, size_t index);
/* Its other entries, in no order. Past the last, the key is NULL. */
const mw_value *mw_key_at(const mw_value *table, size_t index);
const mw_value *mw_value_at(const mw_value *table, size_t index);

/* ---- A node's life ---- */

/* A node with no role yet, or NULL if memory ran out. */
mw_node *mw_create(void);
/* Drops its connections without a goodbye; see mw_stop. NULL is ignored. Never from inside an mw_game_fn. */
void mw_destroy(mw_node *node);
/* Why the node's last failed call failed. Valid until the next call on the node. */
const char *mw_error(const mw_node *node);

/* Each gives the node its role, from a table of options, and an `info` with its `key`; a server's has its `address`
 * too. They read files, and mw_serve blocks if it must look up the name that it listens on. Other names are looked up
 * in the background. After MW_FAILED, start again with a new node. */
mw_result mw_serve(mw_node *node, mw_value *options, mw_value **info);
mw_result mw_join(mw_node *node, mw_value *options, mw_value **info);
/* Connects a client that has no `address` option to a server in memory, with this delay each way.
 * Update both with the same clock. */
mw_result mw_pair(mw_node *server, mw_node *client, uint64_t latency_ns);
/* Likewise, with no delay, for the player who hosts the game and so passes `by host`. */
mw_result mw_host(mw_node *server, mw_node *client);

/* Reads what has arrived, runs the ticks that are due and sends what they produced. It never waits for the network.
 * `now_ns` is from any monotonic clock, though a socket's timeouts keep real time. Returns how long the caller may wait
 * before the next update, in nanoseconds. */
uint64_t mw_update(mw_node *node, uint64_t now_ns);
/* The game time in seconds, as of the last update: what mw.now gives the mods. It is 0 until a client has joined. */
double mw_now(const mw_node *node);
/* The next event, a table with a `type`, or NULL. Poll until NULL after each update. */
mw_value *mw_poll(mw_node *node);

/* Saves, and starts saying goodbye; a server passes on `why`, which may be NULL. Go on updating while mw_is_connected.
 */
mw_result mw_stop(mw_node *node, const char *why);
/* Whether any connection is being made, open, or saying goodbye, or the node is going to reconnect. */
int mw_is_connected(const mw_node *node);

/* Promises to call mw_interrupt every few milliseconds while a call into the node is running. The library then starts
 * no thread to time this node's scripts. Few games need that. */
void mw_use_watchdog(mw_node *node);
/* Stops a script that is over its time budget. Safe in a signal handler on the thread that is running the node. */
void mw_interrupt(mw_node *node);

/* ---- Messages, on a client that is `ready`. A name is "message", or "mod.message". ---- */

/* Each request and hold gets one `answer` event, with its token. The handler of a predicted request or input runs
 * inside the call, so its effect can be read as soon as that returns. */
mw_result mw_request(mw_node *node, const char *name, mw_value *fields, uint64_t *token);
mw_result mw_hold(mw_node *node, const char *name, mw_value *fields, int down, uint64_t *token);
mw_result mw_input(mw_node *node, const char *name, mw_value *fields);
/* How many of this predicted input to send now, so that there is one for each tick. Ask after each update. */
mw_result mw_inputs_due(mw_node *node, const char *name, uint64_t *count);
/* Chat, or a /command. */
mw_result mw_say(mw_node *node, const char *line);

/* ---- Entities and players, on either side. A type is "Type", or "mod.Type". ---- */

/* A list of entities, in the order of their ids. */
mw_result mw_entities(mw_node *node, const char *type, mw_value **list);
mw_result mw_find(mw_node *node, const char *type, mw_value *key, uint64_t *entity);
/* One field, or with NULL a table of them all. "room" reads like a field, but is not in that table. */
mw_result mw_read(mw_node *node, uint64_t entity, const char *field, mw_value **value);
/* A number or vector field as it should be drawn in this frame, like mw.smooth. An integer may read as a float. On a
 * server it is the value that mw_read gives. */
mw_result mw_smooth(mw_node *node, uint64_t entity, const char *field, mw_value **value);

/* The game's own arrays for mw_read_rows. Any of them may be NULL. */
typedef struct {
    size_t capacity;    /* how many rows the arrays have room for */
    size_t width;       /* how many numbers the fields make for each row */
    uint64_t *entities; /* one for each row */
    int64_t *local_ids; /* likewise; INT64_MIN for an entity that is not bound */
    double *numbers;    /* `width` for each row */
    size_t count;       /* set to how many entities there are, which may be more than `capacity` */
} mw_rows;

/* Reads some fields of every entity of a type, in no fixed order, and allocates nothing. `fields` has up to 32 names,
 * separated by spaces. A vector makes two or three numbers. A number, a bool, an enum's index from 0, and an entity's
 * or a player's id each make one. Nil is NaN. With `smooth`, numbers and vectors are as mw_smooth gives them; like
 * that, it then takes memory when an entity is first drawn. */
mw_result mw_read_rows(mw_node *node, const char *type, const char *fields, int smooth, mw_rows *rows);

/* Asks for `spawn`, `change` and `despawn` events, starting with a `spawn` for each that exists.
 * A client may ask before it has joined; and either side, as "mod.Type", before that mod is loaded. */
mw_result mw_watch(mw_node *node, const char *type);
/* Ends those events, and drops the changes that no mw_poll has collected yet. A type that is not watched is ignored. */
mw_result mw_unwatch(mw_node *node, const char *type);
/* A list of those online, each a table with `player`, `name` and `ping`; a client's own has `me`. One who is in a
 * room has `room`, which a client knows only for its own. On a client they may have `speaking` and `muted` too. */
mw_result mw_players(mw_node *node, mw_value **list);

/* The game's own number for an entity, which the node's mods share as mw.bind. It is unique within a type, may be
 * anything but INT64_MIN, and lasts until the entity despawns or leaves the view. */
mw_result mw_bind(mw_node *node, uint64_t entity, int64_t local_id);
mw_result mw_unbind(mw_node *node, uint64_t entity);
mw_result mw_bound(mw_node *node, const char *type, int64_t local_id, uint64_t *entity);
mw_result mw_local_id(mw_node *node, uint64_t entity, int64_t *local_id);

/* ---- The mods' screen, on a client ---- */

/* Runs the mods' panels, and describes them. */
mw_result mw_screen(mw_node *node, mw_value **screen);
/* Runs an action of the screen that was described last. A click on a map has x and y; a reorder has two rows,
 * counted from 1; any other action has two NULLs. */
mw_result mw_act(mw_node *node, int64_t slot, int64_t action, mw_value *first, mw_value *second);
/* Runs a field's `on_submit`. The text is UTF-8 without control characters, and no longer than its `max_bytes`. */
mw_result mw_submit(mw_node *node, int64_t slot, int64_t action, const char *text);
/* Reports that a key went down or up, for mw.ui.down: one character, or "up", "down", "left", "right" or "space".
 * NULL releases every key. Do that when the window loses the focus and when the player starts to type, and report no
 * key while they type, because every mod can see these keys. */
mw_result mw_key(mw_node *node, const char *key, int down);
/* Reports where the pointer is, for mw.ui.pointer: on the map in the panel with this slot and title, in that map's
 * coordinates. A NULL title says that it is on no map. */
mw_result mw_pointer(mw_node *node, int64_t slot, const char *title, double x, double y, int pressed);

/* ---- Voice, on a client. Sound is mono, in signed 16-bit samples at this rate. The game owns the devices. ----
 * The first three fail with MW_FAILED if libopus is missing, or the library was built without voice. */

#define MW_VOICE_RATE 48000

/* Takes the microphone's samples as they come, in pieces of any size. Call it only while the player has opened their
 * microphone. `threshold` is for voice activation: sound is sent only around a level above it, as a root mean square
 * from 0 to 1. 0.01 suits a quiet room, and 0 sends everything. Nothing is sent before `ready`. */
mw_result mw_speak(mw_node *node, const int16_t *samples, size_t count, double threshold);
/* The player has closed their microphone: sends the rest, and tells the listeners that it was the end. */
mw_result mw_stop_speaking(mw_node *node);
/* Fills `samples` with what to play next: the speakers mixed, or silence. Ask for sound at the pace at which it is
 * played, even while nobody speaks, because that pace is the jitter buffers' clock. */
mw_result mw_hear(mw_node *node, int16_t *samples, size_t count);
/* Mutes a player for this client, or undoes that, for as long as the node lives. No script can undo it. */
mw_result mw_mute(mw_node *node, uint64_t player, int muted);

/* ---- Between the game and its mods ---- */

/* What mw.game.NAME(...) runs, inside some call into the node. `arguments` is a list. The node takes `*result`, which
 * starts as NULL. Anything but MW_OK raises in the mod, with `*result` as the message if that is a string.
 * It may read and bind entities; mw_update and mw_poll do nothing there. It must return, and not throw or jump. What it
 * does is never undone. */
typedef mw_result (*mw_game_fn)(void *user, const mw_value *arguments, mw_value **result);

/* Adds or replaces a function; NULL removes it. Best done before the node has its role, so that main scripts see it. */
mw_result mw_register(mw_node *node, const char *name, mw_game_fn function, void *user);
/* Runs the mods' listeners for "game.NAME", with this value. */
mw_result mw_emit(mw_node *node, const char *name, mw_value *value);

/* ---- Operating a server ---- */

/* One mod, or with NULL all. If it fails, the old version keeps running. */
mw_result mw_reload(mw_node *node, const char *mod);
/* A command of `moonwire ctl`, as one line. `answer` has what --json would show, and `text`. Like mw_reload, it
 * returns once what it did is on the disk, so for a large world prefer a mod's mw.save to the command `save`. */
mw_result mw_ctl(mw_node *node, const char *line, mw_value **answer);

/* ---- All of the above through one symbol, for loaders in other languages ---- */

#define MW_API_VERSION 2

/* Later versions only append. */
typedef struct {
    uint32_t version, size; /* the library's MW_API_VERSION, and its sizeof(mw_api) */
    const char *(*library_version)(void);
    mw_value *(*new_bool)(int value);
    mw_value *(*new_int)(int64_t value);
    mw_value *(*new_float)(double value);
    mw_value *(*new_string)(const char *text);
    mw_value *(*new_bytes)(const void *data, size_t size);
    mw_value *(*new_entity)(uint64_t id);
    mw_value *(*new_player)(uint64_t id);
    mw_value *(*new_table)(void);
    mw_value *(*new_secret)(void);
    mw_value *(*copy)(const mw_value *value);
    void (*free_value)(mw_value *value);
    mw_value *(*put)(mw_value *table, const char *key, mw_value *value);
    mw_value *(*append)(mw_value *table, mw_value *value);
    mw_value_type (*type_of)(const mw_value *value);
    int (*to_bool)(const mw_value *value);
    int64_t (*to_int)(const mw_value *value);
    double (*to_float)(const mw_value *value);
    const char *(*to_string)(const mw_value *value, size_t *size);
    uint64_t (*to_id)(const mw_value *value);
    const mw_value *(*get)(const mw_value *table, const char *key);
    size_t (*count)(const mw_value *table);
    const mw_value *(*at)(const mw_value *table, size_t index);
    const mw_value *(*key_at)(const mw_value *table, size_t index);
    const mw_value *(*value_at)(const mw_value *table, size_t index);
    mw_node *(*create)(void);
    void (*destroy)(mw_node *node);
    const char *(*error)(const mw_node *node);
    mw_result (*serve)(mw_node *node, mw_value *options, mw_value **info);
    mw_result (*join)(mw_node *node, mw_value *options, mw_value **info);
    mw_result (*pair)(mw_node *server, mw_node *client, uint64_t latency_ns);
    mw_result (*host)(mw_node *server, mw_node *client);
    uint64_t (*update)(mw_node *node, uint64_t now_ns);
    mw_value *(*poll)(mw_node *node);
    mw_result (*stop)(mw_node *node, const char *why);
    int (*is_connected)(const mw_node *node);
    void (*use_watchdog)(mw_node *node);
    void (*interrupt)(mw_node *node);
    mw_result (*request)(mw_node *node, const char *name, mw_value *fields, uint64_t *token);
    mw_result (*hold)(mw_node *node, const char *name, mw_value *fields, int down, uint64_t *token);
    mw_result (*input)(mw_node *node, const char *name, mw_value *fields);
    mw_result (*say)(mw_node *node, const char *line);
    mw_result (*entities)(mw_node *node, const char *type, mw_value **list);
    mw_result (*find)(mw_node *node, const char *type, mw_value *key, uint64_t *entity);
    mw_result (*read)(mw_node *node, uint64_t entity, const char *field, mw_value **value);
    mw_result (*watch)(mw_node *node, const char *type);
    mw_result (*players)(mw_node *node, mw_value **list);
    mw_result (*bind)(mw_node *node, uint64_t entity, int64_t local_id);
    mw_result (*unbind)(mw_node *node, uint64_t entity);
    mw_result (*bound)(mw_node *node, const char *type, int64_t local_id, uint64_t *entity);
    mw_result (*local_id)(mw_node *node, uint64_t entity, int64_t *local_id);
    mw_result (*screen)(mw_node *node, mw_value **screen);
    mw_result (*act)(mw_node *node, int64_t slot, int64_t action, mw_value *first, mw_value *second);
    mw_result (*register_function)(mw_node *node, const char *name, mw_game_fn function, void *user);
    mw_result (*emit)(mw_node *node, const char *name, mw_value *value);
    mw_result (*reload)(mw_node *node, const char *mod);
    mw_result (*ctl)(mw_node *node, const char *line, mw_value **answer);
    /* Since version 2 */
    mw_result (*speak)(mw_node *node, const int16_t *samples, size_t count, double threshold);
    mw_result (*stop_speaking)(mw_node *node);
    mw_result (*hear)(mw_node *node, int16_t *samples, size_t count);
    mw_result (*mute)(mw_node *node, uint64_t player, int muted);
    mw_result (*submit)(mw_node *node, int64_t slot, int64_t action, const char *text);
    mw_result (*key)(mw_node *node, const char *key, int down);
    mw_result (*pointer)(mw_node *node, int64_t slot, const char *title, double x, double y, int pressed);
    mw_result (*smooth)(mw_node *node, uint64_t entity, const char *field, mw_value **value);
    double (*now)(const mw_node *node);
    mw_result (*inputs_due)(mw_node *node, const char *name, uint64_t *count);
    mw_result (*unwatch)(mw_node *node, const char *type);
    mw_result (*read_rows)(mw_node *node, const char *type, const char *fields, int smooth, mw_rows *rows);
} mw_api;

/* A table that is never freed; NULL if the library is older than this version. */
const mw_api *mw_get_api(uint32_t version);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
