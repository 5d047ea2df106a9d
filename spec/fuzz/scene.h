/* The nodes that the fuzzers feed. Their Lua side is targets.lua. Any call that fails is a finding, and aborts. */
#pragma once

#include "api/node.h"

typedef struct {
    mw_node *server, *client;
    uint64_t now_ns;
} scene;

/* A server with the mod `every`, and maybe a client that has played on it. */
void scene_open(scene *self, bool with_client);
void scene_close(scene *self);
/* Lets a tick pass, and aborts if Moonwire's own Lua has raised. */
void scene_step(scene *self);

/* Calls an entry with one string, and returns the string that it returns, until the next call. */
mw_bytes scene_call(mw_node *node, const char *entry, mw_bytes argument);
void scene_require(bool condition, const char *what);
/* From now on, the lines that the node's trusted VM runs count as coverage. */
void scene_trace(mw_node *node);
/* Reports a finding. */
_Noreturn void scene_fail(mw_bytes why);
