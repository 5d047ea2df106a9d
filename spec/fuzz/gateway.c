#include "gateway.h"

#include <sys/socket.h>
#include <unistd.h>

#include "gateway/stun.h"
#include "gateway/websocket.h"
#include "scene.h"

static void read_stun(mw_bytes bytes) {
    mw_stun_request request;
    if (!mw_stun_read(bytes, &request)) return;
    scene_require(!mw_stun_is_authentic(&request, "a password that no seed has"), "a MAC without the password");
    uint8_t answer[MW_STUN_ANSWER_BYTES];
    mw_address sender = {.port = 9};
    size_t size = mw_stun_answer(&request, &sender, "password", answer);
    scene_require(size <= 2 * bytes.size, "an answer is more than twice its request");
}

static void check_message(void *context, mw_bytes message, bool is_text) {
    (void)context, (void)is_text;
    scene_require(message.size <= MW_MAX_DATAGRAM_BYTES, "a message is over its limit");
}

/* In two reads, so that a frame can be cut anywhere. */
static void read_websocket(mw_bytes bytes) {
    int ends[2];
    scene_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "no socket");
    mw_websocket *websocket = mw_websocket_open(ends[0], check_message, NULL);
    size_t half = bytes.size / 2;
    if (write(ends[1], bytes.data, half) >= 0 && mw_websocket_read(websocket) &&
        write(ends[1], bytes.data + half, bytes.size - half) >= 0)
        mw_websocket_read(websocket);
    mw_websocket_close(websocket, "");
    close(ends[0]);
    close(ends[1]);
}

void fuzz_gateway(mw_bytes bytes) {
    read_stun(bytes);
    read_websocket(bytes);
}
