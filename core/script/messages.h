/* What a server and a client both do with the schema's messages. */
#pragma once

#include "script/script.h"

/* Encodes the table at `index` as a message's fields or as its reply, into the scratch buffer. Nil counts as {}. */
mw_bytes mw_encode_fields(lua_State *L, const mw_message *message, bool is_reply, int index);
/* Counts `size` bytes against what this VM may send to the player with this id, or with 0 to everyone. A mod that
 * floods gets an error here, so that its players are not disconnected for falling behind. */
void mw_charge_send(lua_State *L, uint64_t id, uint64_t size);
/* Has the trusted VM count a refusal, and log it once for each peer, message and reason. */
void mw_report_refusal(mw_script *script, const mw_peer *peer, const mw_message *message, mw_bytes reason);
