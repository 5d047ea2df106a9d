/* What a sealed batch on the ordered channel holds: frames, each a kind byte and a body.
 * A server's batch is one tick: TIME, the roster frames, the state frames, then the rest in the
 * order in which it was sent.
 *
 *   server to client
 *     TIME      uint game time in microseconds
 *     PLAYER    uint id, uint presence, blob name, blob why they left
 *     PING      uint player, uint milliseconds
 *     RESYNC    uint table         mark its entities: they are about to be sent again
 *     SWEEP                        marked entities that were not sent again are gone
 *     SPAWN     uint table, uint id, blob key, every reliable field
 *     CHANGE    uint id, uint mask, the fields in the mask
 *     DESPAWN   uint id
 *     SAMPLE    uint id, uint slot, a sample    always for a whole family
 *     TELEPORT  uint id            what this batch changes of the entity is not to be smoothed
 *     PROGRESS  blob               a progress report (prediction.h), after the other state frames
 *     EVENT     uint message, blob fields
 *     REPLY     blob fields        requests are answered in order, so answers carry no number
 *     DENIAL    blob reason, blob text
 *   client to server
 *     REQUEST   uint message, blob fields    for a hold, the blob ends in 1 to press or 0 to release
 *     STAMPED   uint the predicted input that must run first, blob stamp (prediction.h), then as REQUEST
 *   either way
 *     CONTROL   blob of plain values, from one node's trusted VM to the other's
 *     BYE       blob reason, blob text
 */
#pragma once

#define MW_PROTOCOL_VERSION 2

typedef enum {
    MW_FRAME_TIME = 1,
    MW_FRAME_PLAYER,
    MW_FRAME_PING,
    MW_FRAME_RESYNC,
    MW_FRAME_SWEEP,
    MW_FRAME_SPAWN,
    MW_FRAME_CHANGE,
    MW_FRAME_DESPAWN,
    MW_FRAME_SAMPLE,
    MW_FRAME_TELEPORT,
    MW_FRAME_PROGRESS,
    MW_FRAME_EVENT = 16,
    MW_FRAME_REPLY,
    MW_FRAME_DENIAL,
    MW_FRAME_REQUEST,
    MW_FRAME_CONTROL,
    MW_FRAME_BYE,
    MW_FRAME_STAMPED,
} mw_frame;
