/* What a server and a client both do with their connections: the frames that go either way, and saving before sending.
 */
#pragma once

#include "script/script.h"

/* Reads a message's id. If it is unknown, this fails the reader and returns NULL. */
mw_message *mw_read_message(const mw_script *script, mw_reader *reader);
/* Handles the body of a CONTROL or BYE frame. For any other kind of frame it fails the reader. */
void mw_receive_session_frame(mw_script *script, mw_peer *peer, mw_frame frame, mw_reader *reader);
/* Hands the trusted VM a packet of the standby channel. */
void mw_receive_standby_packet(mw_script *script, mw_peer *peer, mw_bytes packet);
/* Has the trusted VM save. If that VM has run out of memory, every connection ends instead, and nothing unsaved is
 * sent. */
void mw_save_before_sending(mw_script *script);
/* Finds out which commits the writer has synced, and sends the batches that were waiting for them. */
void mw_follow_disk(mw_state *state);
