#include "gateway/stun.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <zlib.h>

#include "link/out_of_band.h"

#define HEADER_BYTES 20 /* the type, the length, the cookie and the transaction's id */
#define ATTRIBUTE_BYTES 4
#define MAC_BYTES 20
#define MAX_MESSAGE_BYTES 1024
#define COOKIE 0x2112A442U
#define FINGERPRINT_MASK 0x5354554EU

enum { BINDING_REQUEST = 0x0001, BINDING_SUCCESS = 0x0101 };
enum { USERNAME = 0x0006, MESSAGE_INTEGRITY = 0x0008, XOR_MAPPED_ADDRESS = 0x0020, FINGERPRINT = 0x8028 };

static uint32_t read_number(mw_reader *reader, size_t size) {
    mw_bytes bytes = mw_read_raw(reader, size);
    uint32_t number = 0;
    for (size_t i = 0; i < bytes.size; i++) number = number << 8 | bytes.data[i];
    return number;
}

/* What follows the MAC is not covered by it, and so is not read. */
bool mw_stun_read(mw_bytes datagram, mw_stun_request *request) {
    mw_reader reader = mw_reader_of(datagram);
    uint32_t type = read_number(&reader, 2), length = read_number(&reader, 2), cookie = read_number(&reader, 4);
    mw_read_raw(&reader, HEADER_BYTES - 8);
    if (type != BINDING_REQUEST || cookie != COOKIE || length != reader.left || datagram.size > MAX_MESSAGE_BYTES)
        return false;
    *request = (mw_stun_request){0};
    while (reader.left) {
        request->message = (mw_bytes){datagram.data, datagram.size - reader.left};
        uint32_t attribute = read_number(&reader, 2), size = read_number(&reader, 2);
        mw_bytes value = mw_read_raw(&reader, size);
        mw_read_raw(&reader, -size % 4);
        if (reader.failed) return false;
        const uint8_t *colon = attribute == USERNAME ? memchr(value.data, ':', value.size) : NULL;
        if (colon) request->local_name = (mw_bytes){value.data, (size_t)(colon - value.data)};
        if (attribute != MESSAGE_INTEGRITY) continue;
        request->mac = value.data;
        return size == MAC_BYTES && request->local_name.size;
    }
    return false;
}

/* A MAC or a fingerprint covers a header whose length already counts that attribute. */
static void set_length(uint8_t *message, size_t size_before, size_t value_size) {
    mw_store_big_endian(message + 2, 2, size_before + ATTRIBUTE_BYTES + value_size - HEADER_BYTES);
}

static void sign(uint8_t *message, size_t size, const char *password, uint8_t mac[MAC_BYTES]) {
    set_length(message, size, MAC_BYTES);
    if (!HMAC(EVP_sha1(), password, (int)strlen(password), message, size, mac, NULL)) memset(mac, 0, MAC_BYTES);
}

bool mw_stun_is_authentic(const mw_stun_request *request, const char *password) {
    static const uint8_t failed[MAC_BYTES];
    uint8_t message[MAX_MESSAGE_BYTES], mac[MAC_BYTES];
    memcpy(message, request->message.data, request->message.size);
    sign(message, request->message.size, password, mac);
    return CRYPTO_memcmp(mac, request->mac, MAC_BYTES) == 0 && CRYPTO_memcmp(mac, failed, MAC_BYTES) != 0;
}

/* Appends an attribute's type and size, and returns where its value goes. */
static uint8_t *add_attribute(uint8_t *message, size_t *size, unsigned type, size_t value_size) {
    uint8_t *attribute = message + *size;
    mw_store_big_endian(attribute, 2, type);
    mw_store_big_endian(attribute + 2, 2, value_size);
    *size += ATTRIBUTE_BYTES + value_size;
    return attribute + ATTRIBUTE_BYTES;
}

size_t mw_stun_answer(const mw_stun_request *request, const mw_address *sender, const char *password,
                      uint8_t answer[MW_STUN_ANSWER_BYTES]) {
    size_t size = HEADER_BYTES, ip_size = mw_is_ipv4(sender) ? 4 : MW_IP_BYTES;
    memcpy(answer, request->message.data, HEADER_BYTES);
    mw_store_big_endian(answer, 2, BINDING_SUCCESS);

    uint8_t *address = add_attribute(answer, &size, XOR_MAPPED_ADDRESS, 4 + ip_size);
    mw_store_big_endian(address, 2, ip_size == 4 ? 1 : 2);
    mw_store_big_endian(address + 2, 2, sender->port ^ COOKIE >> 16);
    for (size_t i = 0; i < ip_size; i++) address[4 + i] = sender->ip[MW_IP_BYTES - ip_size + i] ^ answer[4 + i];

    size_t signed_size = size;
    sign(answer, signed_size, password, add_attribute(answer, &size, MESSAGE_INTEGRITY, MAC_BYTES));

    set_length(answer, size, 4);
    uint32_t fingerprint = (uint32_t)crc32(0, answer, (unsigned)size) ^ FINGERPRINT_MASK;
    mw_store_big_endian(add_attribute(answer, &size, FINGERPRINT, 4), 4, fingerprint);
    return size;
}
