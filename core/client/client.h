/* A client's side of a node. client.c has its step, receive.c applies what the server sends, and requests.c sends
 * requests and matches them to their answers. */
#pragma once

#include "script/script.h"

/* Returns NULL if memory runs out. The script need not be open yet. */
mw_side *mw_client_create(mw_script *script);
