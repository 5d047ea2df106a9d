/* The helpers carry the names that section 5 of the Noise specification gives them. */
#include "link/noise.h"

#include <sodium.h>
#include <string.h>

#define CHANNEL_SHIFT 56
#define WINDOW_PACKETS 64

static void make_nonce(uint8_t out[12], uint64_t nonce) {
    memset(out, 0, 4);
    mw_store_u64(out + 4, nonce);
}

static void encrypt(const uint8_t *key, uint64_t nonce, mw_bytes extra, mw_bytes plain, mw_buf *out) {
    uint8_t iv[12], *cipher = mw_buf_extend(out, plain.size + MW_TAG_BYTES);
    if (!cipher) return;
    make_nonce(iv, nonce);
    crypto_aead_chacha20poly1305_ietf_encrypt(cipher, NULL, plain.data, plain.size, extra.data, extra.size, NULL, iv,
                                              key);
}

static bool decrypt(const uint8_t *key, uint64_t nonce, mw_bytes extra, mw_bytes cipher, uint8_t *plain) {
    uint8_t iv[12];
    make_nonce(iv, nonce);
    return crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, cipher.data, cipher.size, extra.data,
                                                     extra.size, iv, key) == 0;
}

static void hmac(uint8_t out[32], const uint8_t key[32], const uint8_t *data, size_t size) {
    crypto_auth_hmacsha256(out, data, size, key);
}

static void hkdf(const uint8_t chain[32], mw_bytes input, uint8_t first[32], uint8_t second[32]) {
    uint8_t key[32], block[33] = {1};
    hmac(key, chain, input.data, input.size);
    hmac(first, key, block, 1);
    memcpy(block, first, 32);
    block[32] = 2;
    hmac(second, key, block, 33);
    sodium_memzero(key, sizeof key);
    sodium_memzero(block, sizeof block);
}

static void mix_hash(mw_noise *noise, mw_bytes data) {
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, noise->hash, sizeof noise->hash);
    crypto_hash_sha256_update(&state, data.data, data.size);
    crypto_hash_sha256_final(&state, noise->hash);
}

/* MixKey(DH(own, remote)). False for a remote key of small order. */
static bool mix_key(mw_noise *noise, const mw_keypair *own, const uint8_t *remote) {
    uint8_t shared[32];
    if (crypto_scalarmult(shared, own->secret, remote) != 0) return false;
    hkdf(noise->chain, (mw_bytes){shared, sizeof shared}, noise->chain, noise->key);
    sodium_memzero(shared, sizeof shared);
    noise->keyed = true;
    noise->nonce = 0;
    return true;
}

static void encrypt_and_hash(mw_noise *noise, mw_bytes plain, mw_buf *out) {
    size_t start = out->size;
    if (noise->keyed) encrypt(noise->key, noise->nonce++, (mw_bytes){noise->hash, 32}, plain, out);
    else mw_write_raw(out, plain);
    if (!out->failed) mix_hash(noise, (mw_bytes){out->data + start, out->size - start});
}

static bool decrypt_and_hash(mw_noise *noise, mw_bytes cipher, uint8_t *plain) {
    if (!noise->keyed) memcpy(plain, cipher.data, cipher.size);
    else if (!decrypt(noise->key, noise->nonce++, (mw_bytes){noise->hash, 32}, cipher, plain)) return false;
    mix_hash(noise, cipher);
    return true;
}

void mw_keypair_init(mw_keypair *pair, const uint8_t secret[MW_KEY_BYTES]) {
    memcpy(pair->secret, secret, MW_KEY_BYTES);
    crypto_scalarmult_base(pair->public, pair->secret);
}

void mw_noise_start(mw_noise *noise, bool initiator, mw_bytes prologue, const mw_keypair *own,
                    const uint8_t ephemeral[MW_KEY_BYTES]) {
    static const char name[] = "Noise_XX_25519_ChaChaPoly_SHA256"; /* exactly one hash long */
    *noise = (mw_noise){.own = *own, .initiator = initiator};
    mw_keypair_init(&noise->ephemeral, ephemeral);
    memcpy(noise->hash, name, 32);
    memcpy(noise->chain, name, 32);
    mix_hash(noise, prologue);
}

bool mw_noise_write(mw_noise *noise, mw_bytes payload, mw_buf *out) {
    int message = ++noise->messages;
    if (message <= 2) encrypt_and_hash(noise, (mw_bytes){noise->ephemeral.public, MW_KEY_BYTES}, out);
    if (message == 2 && !mix_key(noise, &noise->ephemeral, noise->remote_ephemeral)) return false;
    if (message >= 2) {
        encrypt_and_hash(noise, (mw_bytes){noise->own.public, MW_KEY_BYTES}, out);
        if (!mix_key(noise, &noise->own, noise->remote_ephemeral)) return false;
    }
    encrypt_and_hash(noise, payload, out);
    return !out->failed;
}

bool mw_noise_read(mw_noise *noise, mw_bytes message, mw_buf *out) {
    int number = ++noise->messages;
    mw_reader reader = mw_reader_of(message);
    mw_bytes ephemeral = mw_read_raw(&reader, number <= 2 ? MW_KEY_BYTES : 0);
    mw_bytes identity = mw_read_raw(&reader, number >= 2 ? MW_KEY_BYTES + MW_TAG_BYTES : 0);
    mw_bytes payload = mw_read_raw(&reader, reader.left);
    size_t tag_size = number >= 2 ? MW_TAG_BYTES : 0;
    if (reader.failed || payload.size < tag_size) return false;

    if (number <= 2) decrypt_and_hash(noise, ephemeral, noise->remote_ephemeral);
    if (number == 2 && !mix_key(noise, &noise->ephemeral, noise->remote_ephemeral)) return false;
    if (number >= 2) {
        if (!decrypt_and_hash(noise, identity, noise->remote)) return false;
        if (!mix_key(noise, &noise->ephemeral, noise->remote)) return false;
    }
    uint8_t *plain = mw_buf_extend(out, payload.size - tag_size);
    return plain && decrypt_and_hash(noise, payload, plain);
}

void mw_noise_finish(mw_noise *noise, mw_seal *seal, uint8_t path_key[MW_KEY_BYTES]) {
    mw_bytes label = mw_bytes_of("moonwire path");
    hmac(path_key, noise->chain, label.data, label.size);
    *seal = (mw_seal){0};
    if (noise->initiator) hkdf(noise->chain, mw_bytes_of(""), seal->send_key, seal->receive_key);
    else hkdf(noise->chain, mw_bytes_of(""), seal->receive_key, seal->send_key);
    sodium_memzero(noise, sizeof *noise);
}

void mw_seal_packet(mw_seal *seal, mw_channel channel, mw_bytes plain, mw_buf *out) {
    uint64_t counter = seal->sent[channel]++;
    if (!mw_channel_is_reliable(channel)) mw_write_uint(out, counter);
    encrypt(seal->send_key, (uint64_t)channel << CHANNEL_SHIFT | counter, (mw_bytes){0}, plain, out);
}

static bool is_fresh(const mw_seal *seal, mw_channel channel, uint64_t counter) {
    if (counter >= seal->received[channel]) return true;
    uint64_t age = seal->received[channel] - 1 - counter;
    return channel == MW_CHANNEL_VOICE && age < WINDOW_PACKETS && !(seal->voice_window >> age & 1);
}

static void mark_opened(mw_seal *seal, mw_channel channel, uint64_t counter) {
    uint64_t advance = counter < seal->received[channel] ? 0 : counter + 1 - seal->received[channel];
    seal->received[channel] += advance;
    if (channel != MW_CHANNEL_VOICE) return;
    seal->voice_window = advance < WINDOW_PACKETS ? seal->voice_window << advance : 0;
    seal->voice_window |= 1ULL << (seal->received[channel] - 1 - counter);
}

bool mw_seal_open(mw_seal *seal, mw_channel channel, uint8_t *packet, size_t size, mw_bytes *plain) {
    mw_reader reader = mw_reader_of((mw_bytes){packet, size});
    uint64_t counter = seal->received[channel];
    if (!mw_channel_is_reliable(channel)) counter = mw_read_uint(&reader, (1ULL << CHANNEL_SHIFT) - 1);
    if (reader.left < MW_TAG_BYTES || !is_fresh(seal, channel, counter)) return false;

    uint8_t *body = packet + size - reader.left;
    uint64_t nonce = (uint64_t)channel << CHANNEL_SHIFT | counter;
    if (!decrypt(seal->receive_key, nonce, (mw_bytes){0}, (mw_bytes){body, reader.left}, body)) return false;
    mark_opened(seal, channel, counter);
    *plain = (mw_bytes){body, reader.left - MW_TAG_BYTES};
    return true;
}
