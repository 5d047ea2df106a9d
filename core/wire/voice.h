/* What a sealed packet on the voice channel holds. Packets there may be lost or reordered, but none is opened twice.
 * A frame is 20 ms of mono Opus. The server passes its payload on, and never looks inside.
 *
 * client to server: one frame
 *   u16    the sequence number, little-endian. It counts steps of 20 ms, and wraps
 *   byte   MW_VOICE_END, or 0
 *   the payload, to the end of the packet. It may be empty only with MW_VOICE_END
 *
 * server to client: one frame or more, from any speakers
 *   uint   the speaker's player id
 *   byte   the speaker's distance, in 255ths of the radius within which they are heard; 0 if no radius applies
 *   blob   the frame, as the speaker sent it
 */
#pragma once

#include "base/limits.h"
#include "wire/bytes.h"

#define MW_VOICE_FRAME_MS 20
#define MW_VOICE_HEADER_BYTES 3

enum { MW_VOICE_END = 1 }; /* the last frame of a talkspurt */

typedef struct {
    uint32_t speaker; /* only from the server, as is `distance` */
    uint8_t distance;
    uint16_t sequence;
    bool is_end;
    mw_bytes payload; /* borrowed from the packet */
} mw_voice_frame;

/* Appends a frame as a client sends it. */
void mw_voice_write_up(mw_buf *out, const mw_voice_frame *frame);
/* Reads a client's whole packet. False if it is malformed, or its payload is over MW_MAX_VOICE_PAYLOAD_BYTES. */
bool mw_voice_read_up(mw_bytes packet, mw_voice_frame *frame);
/* Appends a client's packet, which mw_voice_read_up has accepted, to a packet of the server's. */
void mw_voice_write_down(mw_buf *out, uint32_t speaker, uint8_t distance, mw_bytes packet);
/* Reads the next frame of a server's packet. If that is malformed, this fails the reader and returns false. */
bool mw_voice_read_down(mw_reader *reader, mw_voice_frame *frame);
