/* A server's side of a node. server.c has its tick, and requests.c follows a request from its packet to its answer. */
#pragma once

#include "script/script.h"

/* Returns NULL if memory runs out. The script need not be open yet. */
mw_side *mw_server_create(mw_script *script);
