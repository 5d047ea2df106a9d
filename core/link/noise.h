/* The Noise_XX_25519_ChaChaPoly_SHA256 handshake, and the sealing of packets after it. No I/O.
 *
 *   -> e
 *   <- e, ee, s, es
 *   -> s, se
 *
 * A sealed packet is the ciphertext and a 16-byte tag. Its nonce is the channel in the top byte and
 * a counter for that channel and direction below, so channel 0 is plain Noise transport. Reliable
 * channels count implicitly; an unreliable packet starts with its counter, as a uint. */
#pragma once

#include "link/link.h"

#define MW_TAG_BYTES 16

typedef struct {
    uint8_t secret[MW_KEY_BYTES], public[MW_KEY_BYTES];
} mw_keypair;

typedef struct {
    mw_keypair own, ephemeral;
    uint8_t remote[MW_KEY_BYTES], remote_ephemeral[MW_KEY_BYTES];
    uint8_t hash[32], chain[32], key[32];
    uint64_t nonce;
    bool initiator, keyed;
    int messages; /* written or read so far; the handshake has three */
} mw_noise;

typedef struct {
    uint8_t send_key[32], receive_key[32];
    uint64_t sent[MW_CHANNEL_COUNT], received[MW_CHANNEL_COUNT];
    uint64_t voice_window; /* bit n is set if the voice packet n before the newest has been opened */
} mw_seal;

void mw_keypair_init(mw_keypair *pair, const uint8_t secret[MW_KEY_BYTES]);

/* `ephemeral` is a secret that must be random and used once. */
void mw_noise_start(mw_noise *noise, bool initiator, mw_bytes prologue, const mw_keypair *own,
                    const uint8_t ephemeral[MW_KEY_BYTES]);
/* Append the next message, or the payload of the next message, to `out`. The caller takes turns
 * as above. After false the handshake is of no further use. */
bool mw_noise_write(mw_noise *noise, mw_bytes payload, mw_buf *out);
bool mw_noise_read(mw_noise *noise, mw_bytes message, mw_buf *out);
/* After the third message: derives the packet keys and the connection's path key, and wipes `noise`. */
void mw_noise_finish(mw_noise *noise, mw_seal *seal, uint8_t path_key[MW_KEY_BYTES]);

/* Appends the sealed packet to `out`. */
void mw_seal_packet(mw_seal *seal, mw_channel channel, mw_bytes plain, mw_buf *out);
/* Decrypts in place. False if it was altered or replayed, or is older than one already opened. The voice channel
 * has a replay window instead, and takes a packet that is up to 63 behind the newest. */
bool mw_seal_open(mw_seal *seal, mw_channel channel, uint8_t *packet, size_t size, mw_bytes *plain);
