#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "link/noise.h"
#include "unit.h"

/* The Cacophony project's test vector, which is not part of this repository. */
#define VECTORS "../shared/vectors/noise_xx.json"

typedef struct {
    uint8_t data[256];
    size_t size;
} hex_value;

/* The next value with this key, moving `cursor` past it. */
static hex_value read_hex(const char **cursor, const char *key) {
    hex_value value = {0};
    const char *at = strstr(*cursor, key);
    assert_non_null(at);
    at = strchr(strchr(at, ':'), '"') + 1;
    assert_int_equal(sodium_hex2bin(value.data, sizeof value.data, at, strcspn(at, "\""), NULL, &value.size, NULL), 0);
    *cursor = at;
    return value;
}

static void start_from_vector(mw_noise *noise, bool initiator, const char **cursor) {
    hex_value prologue = read_hex(cursor, "_prologue"), secret = read_hex(cursor, "_static");
    hex_value ephemeral = read_hex(cursor, "_ephemeral");
    mw_keypair own;
    mw_keypair_init(&own, secret.data);
    mw_noise_start(noise, initiator, (mw_bytes){prologue.data, prologue.size}, &own, ephemeral.data);
}

TEST(matches_the_published_vector) {
    static char json[8192];
    FILE *file = fopen(VECTORS, "rb");
    if (!file) skip();
    assert_true(fread(json, 1, sizeof json - 1, file) > 0);
    (void)fclose(file);

    const char *cursor = json;
    mw_noise sides[2];
    mw_seal seals[2];
    start_from_vector(&sides[0], true, &cursor);
    start_from_vector(&sides[1], false, &cursor);
    hex_value hash = read_hex(&cursor, "handshake_hash");
    for (int i = 0; i < 6; i++) {
        hex_value payload = read_hex(&cursor, "payload"), cipher = read_hex(&cursor, "ciphertext");
        mw_bytes plain = {payload.data, payload.size}, opened = {0};
        mw_buf sent = {0}, got = {0};
        if (i < 3) assert_true(mw_noise_write(&sides[i % 2], plain, &sent));
        else mw_seal_packet(&seals[i % 2], MW_CHANNEL_ORDERED, plain, &sent);
        assert_true(mw_bytes_equal(mw_buf_bytes(&sent), (mw_bytes){cipher.data, cipher.size}));

        if (i < 3) assert_true(mw_noise_read(&sides[1 - i % 2], mw_buf_bytes(&sent), &got));
        else assert_true(mw_seal_open(&seals[1 - i % 2], MW_CHANNEL_ORDERED, sent.data, sent.size, &opened));
        assert_true(mw_bytes_equal(i < 3 ? mw_buf_bytes(&got) : opened, plain));
        for (int side = 0; i == 2 && side < 2; side++) {
            assert_memory_equal(sides[side].hash, hash.data, 32);
            mw_noise_finish(&sides[side], &seals[side], (uint8_t[MW_KEY_BYTES]){0});
        }
        mw_buf_free(&sent);
        mw_buf_free(&got);
    }
}

/* Runs a handshake, flipping one bit of all that is sent unless `flipped` is past the end. */
static bool shake(mw_seal seals[2], size_t flipped) {
    mw_noise sides[2];
    for (int side = 0; side < 2; side++) {
        uint8_t secrets[2][MW_KEY_BYTES] = {{0, (uint8_t)(1 + side)}, {0, (uint8_t)(3 + side)}};
        mw_keypair own;
        mw_keypair_init(&own, secrets[0]);
        mw_noise_start(&sides[side], side == 0, BYTES("test"), &own, secrets[1]);
    }
    bool ok = true;
    for (int i = 0; ok && i < 3; i++) {
        mw_buf sent = {0}, got = {0};
        assert_true(mw_noise_write(&sides[i % 2], BYTES("hi"), &sent));
        if (flipped < sent.size) sent.data[flipped] ^= 4;
        flipped -= sent.size;
        ok = mw_noise_read(&sides[1 - i % 2], mw_buf_bytes(&sent), &got);
        mw_buf_free(&sent);
        mw_buf_free(&got);
    }
    for (int side = 0; side < 2; side++) mw_noise_finish(&sides[side], &seals[side], (uint8_t[MW_KEY_BYTES]){0});
    return ok;
}

TEST(any_altered_byte_fails_the_handshake) {
    enum { ALL_BYTES = 34 + 98 + 66 };
    mw_seal seals[2];
    for (size_t at = 0; at < ALL_BYTES; at++) assert_false(shake(seals, at));
    assert_true(shake(seals, ALL_BYTES));
}

static bool opens(mw_seal *seal, mw_channel channel, const mw_buf *packet) {
    uint8_t copy[64];
    mw_bytes plain;
    memcpy(copy, packet->data, packet->size);
    return mw_seal_open(seal, channel, copy, packet->size, &plain) && mw_bytes_equal(plain, BYTES("data"));
}

TEST(a_packet_opens_once_and_only_on_its_own_channel) {
    mw_seal seals[2];
    mw_buf packet = {0};
    assert_true(shake(seals, SIZE_MAX));
    mw_seal_packet(&seals[0], MW_CHANNEL_DOWNLOAD, BYTES("data"), &packet);
    assert_false(opens(&seals[1], MW_CHANNEL_ORDERED, &packet));
    assert_false(opens(&seals[0], MW_CHANNEL_DOWNLOAD, &packet));
    assert_true(opens(&seals[1], MW_CHANNEL_DOWNLOAD, &packet));
    assert_false(opens(&seals[1], MW_CHANNEL_DOWNLOAD, &packet));
    mw_buf_free(&packet);
}

TEST(unreliable_packets_may_be_lost_but_not_late_or_replayed) {
    mw_seal seals[2];
    mw_buf packets[3] = {0};
    assert_true(shake(seals, SIZE_MAX));
    for (int i = 0; i < 3; i++) mw_seal_packet(&seals[0], MW_CHANNEL_UNRELIABLE, BYTES("data"), &packets[i]);
    assert_true(opens(&seals[1], MW_CHANNEL_UNRELIABLE, &packets[1]));
    assert_false(opens(&seals[1], MW_CHANNEL_UNRELIABLE, &packets[1]));
    assert_false(opens(&seals[1], MW_CHANNEL_UNRELIABLE, &packets[0]));
    assert_true(opens(&seals[1], MW_CHANNEL_UNRELIABLE, &packets[2]));
    for (int i = 0; i < 3; i++) mw_buf_free(&packets[i]);
}

TEST(voice_packets_may_be_late_within_the_window_but_not_replayed) {
    mw_seal seals[2];
    mw_buf packets[200] = {0};
    assert_true(shake(seals, SIZE_MAX));
    for (int i = 0; i < 200; i++) mw_seal_packet(&seals[0], MW_CHANNEL_VOICE, BYTES("data"), &packets[i]);
    static const struct {
        int number;
        bool is_opened;
    } arrivals[] = {{1, true},   {0, true},    {0, false},  {1, false},  {64, true},  {1, false},
                    {2, true},   {2, false},   {70, true},  {6, false},  {7, true},   {64, false},
                    {199, true}, {135, false}, {136, true}, {198, true}, {199, false}};
    for (size_t i = 0; i < sizeof arrivals / sizeof *arrivals; i++)
        assert_int_equal(arrivals[i].is_opened, opens(&seals[1], MW_CHANNEL_VOICE, &packets[arrivals[i].number]));
    for (int i = 0; i < 200; i++) mw_buf_free(&packets[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_published_vector),
        cmocka_unit_test(any_altered_byte_fails_the_handshake),
        cmocka_unit_test(a_packet_opens_once_and_only_on_its_own_channel),
        cmocka_unit_test(unreliable_packets_may_be_lost_but_not_late_or_replayed),
        cmocka_unit_test(voice_packets_may_be_late_within_the_window_but_not_replayed),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
