/* Joins a client's capture and mixer to its connection, and tells the trusted VM who is speaking.
 * lua/moonwire/node/client/voice.lua then sets each speaker's gain, and passes the news on. */
#pragma once

#include "client/state.h"

/* `moonwire.sys.playback`, for the trusted VM. It has no function that sends sound, so no script can speak. */
extern const luaL_Reg mw_sys_playback[];

/* Makes a new client's capture send its frames to the server. */
void mw_client_voice_init(mw_client *client);
/* Reads a packet of the voice channel. */
void mw_client_voice_receive(mw_client *client, mw_reader *reader);
/* Called once in each update. Announces the players who have started or stopped speaking since the last. */
void mw_client_voice_step(mw_client *client);
