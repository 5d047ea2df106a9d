/* Every size, depth and rate that the core enforces. docs/reference/limits.md says what happens past each. */
#pragma once

#include <stddef.h>

#include "os/clock.h"

#define MW_KIB ((size_t)1024)
#define MW_MIB (1024 * MW_KIB)

/* Schemas and data */
#define MW_MAX_MODS 256
#define MW_MAX_TABLES (1024 + 2 * MW_MAX_MODS) /* for entity types and settings, and for occupants */
#define MW_MAX_MESSAGES 65535
#define MW_MAX_TYPES 65535
#define MW_MAX_FIELDS 64 /* one bit each in a change mask; hidden fields come on top */
#define MW_MAX_VALUE_DEPTH 32
#define MW_MAX_VALUE_BYTES (64 * MW_KIB)    /* one field, message or reply */
#define MW_MAX_JSON_BYTES (4 * MW_MIB)      /* one text, read or written */
#define MW_MAX_COPY_BYTES (64 * MW_MIB)     /* one call between VMs, or one kept table */
#define MW_MAX_UNRELIABLE_FIELDS_BYTES 1000 /* one input or unreliable event, which must fit a datagram */
#define MW_MAX_KEY_BYTES 128
#define MW_MAX_NAME_BYTES 96
#define MW_MAX_REASON_BYTES 32
#define MW_MAX_TEXT_BYTES 2048
#define MW_MAX_PLAYER_ID 0xFFFFFFFEU
#define MW_MAX_CLIENT_ROSTER 1000000 /* players that a client has been told of in one connection */
#define MW_MAX_INTRODUCED 16384      /* absent players that a server remembers having sent to one client */
#define MW_MAX_FAMILY_DEPTH 16
#define MW_FOCUS_MARGIN 0.05 /* of its radius */

/* Scripts */
#define MW_MAX_ENTITY_BYTES (256 * MW_MIB) /* of one mod */
#define MW_MAX_EFFECTS 1000000             /* waiting to be carried out */
#define MW_SEND_BYTES_PER_S (256 * MW_KIB) /* from one mod: to all, and to any one player */
#define MW_SEND_BURST_BYTES MW_MIB
#define MW_RESERVE_BYTES MW_MIB /* for Moonwire's own Lua, when malloc fails */
#define MW_MAX_CALL_DEPTH 64
/* Lua limits the nesting of C calls in each VM, but not their sum. A mod's VM is entered only within these. */
#define MW_MAX_CALL_STACK_BYTES MW_MIB
#define MW_MIN_STACK_LEFT_BYTES (640 * MW_KIB) /* for the 200 nested C calls that Lua allows one more VM */
#define MW_MAX_ENGINE_STACK_CALLS 400 /* each can take 1 KiB, the last VM adds 200, and Chromium has under 1 MiB */
#define MW_MAX_CHAIN_DEPTH 64
#define MW_MAX_CHAIN_CALLS 100000
#define MW_SURE_VIEWS_PER_TICK 1000
#define MW_BUSY_VIEWS_PER_TICK 100 /* instead, while some wait and the server has no time to spare */
#define MW_VIEW_SHARE 8            /* past those, views get this part of a tick */

/* Connections */
#define MW_CONNECT_TIMEOUT_MS 8000
#define MW_CONNECT_STALL_MS 4000 /* less than a server waits for a client that it has answered */
#define MW_HANDSHAKE_TIMEOUT_MS 20000
#define MW_SILENCE_TIMEOUT_MS 20000
#define MW_MAX_HANDSHAKES 256
#define MW_MAX_HANDSHAKES_PER_ADDRESS 32
#define MW_HANDSHAKE_STEPS_PER_S 400 /* a join takes two */
#define MW_HANDSHAKE_STEPS_AT_ONCE 12
#define MW_MAX_HANDSHAKE_BYTES 1024 /* one message of it */
#define MW_MAX_DATAGRAM_BYTES 1500
#define MW_MAX_DATAGRAMS_PER_POLL 1024 /* from one client */
#define MW_MAX_DELAYED_DATAGRAMS 4096  /* each way, that --lag and --jitter hold back */
#define MW_MAX_EARLY_PACKETS 4096      /* that wait for an earlier one */
#define MW_MAX_REFUSALS_PER_S 2000     /* of one client's messages; a release counts too, since nothing checks it */
#define MW_REFUSAL_BURST 10000
#define MW_RESETS_PER_S 10000 /* and as many at once */
#define MW_MAX_CONTROL_PER_S 500
#define MW_MAX_STANDBY_PER_S 4000 /* packets on that channel from one peer, which may acknowledge every tick */
#define MW_MAX_UNANSWERED 4096
#define MW_MAX_INPUTS 256                           /* pairs of message and entity that wait at once */
#define MW_MAX_UNRELIABLE_QUEUED_BYTES (8 * MW_KIB) /* unreliable events for one peer in one tick */
#define MW_MAX_QUEUED_BYTES (4 * MW_MIB)
#define MW_MAX_HELD_BYTES (3 * MW_MIB)              /* of those, events that wait for a client to load their mod */
#define MW_MAX_HELD_BROADCAST_BYTES (2 * MW_MIB)    /* less, so that broadcasts leave room for a player's own events */
#define MW_MAX_HELD_UNRELIABLE_BYTES (256 * MW_KIB) /* far less, so that these never crowd out reliable events */
#define MW_LAGGING_BYTES (128 * MW_KIB)             /* unacknowledged; past this a peer's changes merge */
#define MW_UP_BATCH_BYTES (60 * MW_KIB)             /* a batch is cut at the first frame boundary past this */
#define MW_DOWN_BATCH_BYTES (4 * MW_MIB)
#define MW_MAX_UP_PACKET_BYTES (256 * MW_KIB)
#define MW_MAX_DOWN_PACKET_BYTES (16 * MW_MIB)
#define MW_ARRIVAL_BYTES_PER_PEER (32 * MW_KIB) /* each tick, for entities that come into view */
#define MW_ARRIVAL_BYTES_PER_TICK (512 * MW_KIB)
#define MW_SUBSCRIBED_ROWS_PER_TICK 20000 /* looked at for peers that join or start afresh */
#define MW_STREAM_PACKETS_PER_PEER 4      /* each tick */
#define MW_STREAM_BYTES_PER_TICK (8 * MW_MIB)

/* Prediction, smoothing and rewind */
#define MW_MAX_PREDICTED_INPUT_BYTES 512 /* the fields of one */
#define MW_MAX_PREDICTIONS 256           /* messages of one client that the server has yet to confirm */
#define MW_MAX_BUFFERED_INPUTS 128       /* that a server holds for one client, until their ticks come */
#define MW_MAX_REQUEST_WAIT_MS 1000      /* for a predicted input that has not arrived */
#define MW_MAX_ROUND_INPUTS 16           /* that a server runs for one client as one tick's worth */
#define MW_INPUT_CREDIT_MS 250           /* of ticks without an input, which a backlog may make up for */
#define MW_MAX_INPUT_PACKETS 4           /* that a client sends at once */
#define MW_MAX_PROVISIONAL_SPAWNS 32     /* by one message */
#define MW_MAX_STEERED_FAMILIES 64       /* of one client; others that its inputs move are sent reliably */
#define MW_MAX_REWIND_MS 500
#define MW_CLAIM_SLACK_MS 200   /* how much older than the server measures a client may say that its message is */
#define MW_MAX_CLAIM_AGE_MS 500 /* how old at most, whatever the server measures */
#define MW_CLAIM_LEAD_MS 100    /* and how far ahead of the server's next tick */
#define MW_RULE_CHANGE_MS 2000  /* for which a client puts corrections off, while it fetches a reloaded mod */
#define MW_MAX_TRACK_POINTS 1024

/* Voice */
#define MW_MAX_VOICE_PAYLOAD_BYTES 256 /* one frame's */
#define MW_VOICE_FRAMES_PER_S 60       /* from one speaker; a client sends 50 */
#define MW_VOICE_BYTES_PER_S 8000      /* of their payloads, which is 64 kbit/s */
#define MW_VOICE_BURST_MS 500          /* so much of either rate may come at once */
#define MW_MAX_VOICES_PER_LISTENER 16
#define MW_VOICE_SILENCE_MS 300 /* without a frame for this long, a talkspurt has ended */
#define MW_MAX_VOICE_LIST 4096  /* players in one route */
#define MW_MAX_VOICE_BLOCKS 256 /* speakers whom one listener has asked not to be sent */
/* A client mixes more voices than a server sends at once, since one that has ended is still played out. */
#define MW_MAX_MIXED_VOICES 32
#define MW_JITTER_FRAMES 32 /* that a client holds for one speaker */

/* Saving */
#define MW_MAX_UNWRITTEN_BYTES (64 * MW_MIB) /* queued for the writer thread */

/* Finding each other */
#define MW_QUERIES_PER_S 1000 /* and as many at once */
#define MW_QUERIES_PER_S_PER_ADDRESS 50
#define MW_MAX_GUESTS 64 /* who came by way of a relay, or are on their way */
#define MW_RELAY_PATIENCE_MS 4000
#define MW_PUNCH_MS 1500

/* The tick */
#define MW_MAX_CATCH_UP_TICKS 5
#define MW_STALL_MS 100          /* a longer gap between updates lets messages pile up */
#define MW_BACKLOG_GRACE_MS 2000 /* they may take as long again as the stall to arrive, and this much more */
