/* libFuzzer's targets. MOONWIRE_FUZZ names one; scripts/fuzz runs them.
 *
 * A node costs as much as a thousand inputs, so it takes some hundreds before it is replaced, and a connection that
 * an input has ended is opened again. A finding may therefore depend on the inputs before it. */
#include <stdlib.h>
#include <string.h>

#include "api/tree.h"
#include "gateway.h"
#include "link/memory.h"
#include "link/reset.h"
#include "migration.h"
#include "playback.h"
#include "scene.h"
#include "server/input_buffer.h"
#include "wire/sample.h"
#include "wire/voice.h"

#define INPUTS_PER_SCENE 400
#define INPUTS_PER_PREDICTION 16

enum { TO_SERVER, TO_CLIENT, GREETING, DATAGRAM, HANDSHAKE_MODES };

static scene stage;
static const char *name;

static mw_bytes take_blob(mw_reader *reader) {
    size_t size = mw_read_byte(reader);
    return mw_read_raw(reader, size < reader->left ? size : reader->left);
}

static void ignore_opening(void *context, mw_peer *peer, mw_bytes greeting) {
    (void)context, (void)peer, (void)greeting;
}

static void ignore_packet(void *context, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    (void)context, (void)peer, (void)channel, (void)batch;
}

static void ignore_drop(void *context, mw_peer *peer, const char *reason) {
    (void)context, (void)peer, (void)reason;
}

static void ignore_close(void *context, mw_peer *peer) {
    (void)context, (void)peer;
}

static mw_hub bare_hub(bool is_server) {
    mw_hub hub = {.events = {ignore_opening, ignore_packet, ignore_drop, ignore_close}, .is_server = is_server};
    mw_keypair_init(&hub.identity, (const uint8_t[MW_KEY_BYTES]){1});
    return hub;
}

/* Packets in place of the other end's part of the handshake. None can lead to a connection. */
static void send_unsealed(mw_reader *input, bool to_server) {
    mw_hub hub = bare_hub(to_server);
    mw_link *ends[2];
    mw_link_event own;
    scene_require(mw_memory_link_pair(ends, 0, MW_PROTOCOL_CODE) && mw_hub_add_link(&hub, ends[0], NULL), "no link");
    ends[1]->ops->poll(ends[1], &own);
    for (uint64_t now_ns = MW_NS_PER_S; input->left; now_ns += MW_NS_PER_S) {
        mw_channel channel = mw_read_byte(input) % MW_CHANNEL_COUNT;
        ends[1]->ops->send(own.conn, channel, take_blob(input));
        mw_hub_poll(&hub, now_ns);
        mw_hub_flush(&hub, true);
    }
    scene_require(!hub.handshakes, "a handshake without the keys");
    mw_hub_free(&hub);
    ends[1]->ops->destroy(ends[1]);
}

static void greet(mw_bytes greeting) {
    mw_hub hub = bare_hub(false);
    mw_link *ends[2];
    mw_write_raw(&hub.greeting, greeting);
    scene_require(mw_memory_link_pair(ends, 0, MW_PROTOCOL_CODE) && mw_hub_add_link(&hub, ends[0], NULL) &&
                      mw_hub_add_link(&stage.server->core->state.hub, ends[1], NULL),
                  "no link");
    for (int step = 0; step < 2; step++) {
        mw_hub_poll(&hub, stage.now_ns);
        scene_step(&stage);
    }
    mw_hub_free(&hub);
}

static size_t answer_size;

static void measure_answer(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    (void)carrier, (void)route, (void)data;
    answer_size = size;
}

/* A datagram as a reset for a client, and as one of ENet's behind a tag that the server does not know. */
static void screen(mw_bytes bytes) {
    mw_datagram datagram = {.data = (uint8_t *)bytes.data, .size = bytes.size};
    mw_conn conn = {.trusted = true, .reset.id = {1}};
    memset(conn.reset.token, 0xA5, sizeof conn.reset.token);
    scene_require(!mw_reset_matches(&conn, &datagram) || memmem(bytes.data, bytes.size, conn.reset.token, 16),
                  "a reset without its token");
    mw_screened found;
    if (!mw_screen_datagram(bytes, &found)) return;
    mw_carrier carrier = {&(mw_carrier_ops){.send = measure_answer}};
    found.tag = 1;
    answer_size = 0;
    mw_reset_if_unknown(&(mw_transport){.carrier = &carrier}, &datagram, &found);
    scene_require(answer_size <= sizeof(mw_oob_header) + bytes.size, "a reset is larger than what drew it");
}

static void handshake(mw_bytes bytes) {
    mw_reader input = mw_reader_of(bytes);
    int mode = mw_read_byte(&input) % HANDSHAKE_MODES;
    if (mode == DATAGRAM) screen(mw_read_raw(&input, input.left));
    else if (mode == GREETING) greet(mw_read_raw(&input, input.left));
    else send_unsealed(&input, mode == TO_SERVER);
}

/* The first byte is the channel, and the rest is what a seal held. */
static void feed(mw_node *node, mw_bytes bytes) {
    mw_hub *hub = &node->core->state.hub;
    mw_peer *peer = hub->peers.items[0];
    mw_reader input = mw_reader_of(bytes);
    mw_channel channel = mw_read_byte(&input) % MW_CHANNEL_COUNT;
    peer->seal.received[channel]++;
    hub->events.received(hub->events.context, peer, channel, mw_read_raw(&input, input.left));
    peer->state = MW_PEER_OPEN;
    mw_buf_clear(&peer->farewell);
    scene alone = {node, NULL, stage.now_ns};
    scene_step(&alone);
    stage.now_ns = alone.now_ns;
    if (!hub->peers.count) scene_close(&stage);
}

/* A server takes only the next predicted input, so the numbers start again whenever none waits. Otherwise each seed
 * would reach a handler only once. */
static void to_server(mw_bytes bytes) {
    const mw_peer *peer = stage.server->core->state.hub.peers.items[0];
    mw_input_buffer *buffer = peer->input_buffer;
    if (buffer && !buffer->inputs.count) buffer->steering.progress.received = buffer->steering.progress.ran = 0;
    feed(stage.server, bytes);
}

/* An input may confirm the client's predictions, so it makes new ones now and then. */
static void to_client(mw_bytes bytes) {
    static unsigned inputs;
    if (++inputs % INPUTS_PER_PREDICTION == 0) scene_call(stage.client, "predict", MW_NO_BYTES);
    feed(stage.client, bytes);
}

/* A delta that is accepted gives a sample from which the same delta, or a shorter, leads there too. */
static void check_delta(const mw_entity *entity, mw_bytes bytes) {
    const mw_type *layout = entity->table->layout;
    mw_buf base = {0}, next = {0}, delta = {0}, again = {0};
    for (uint64_t rest = layout->stream_mask; rest; rest &= rest - 1)
        mw_write_raw(&base, mw_entity_field(entity, mw_first_field(rest)));
    mw_reader input = mw_reader_of(bytes);
    mw_sample_read_delta(layout, mw_buf_bytes(&base), &input, &next);
    mw_reader sample = mw_reader_of(mw_buf_bytes(&next));
    mw_sample_check(layout, &sample);
    if (!input.failed && mw_reader_done(&sample)) {
        mw_sample_write_delta(layout, mw_buf_bytes(&base), mw_buf_bytes(&next), &delta);
        input = mw_reader_of(mw_buf_bytes(&delta));
        mw_sample_read_delta(layout, mw_buf_bytes(&base), &input, &again);
        scene_require(mw_bytes_equal(mw_buf_bytes(&next), mw_buf_bytes(&again)), "a delta does not lead back");
    }
    mw_buf *buffers[] = {&base, &next, &delta, &again};
    for (size_t i = 0; i < 4; i++) mw_buf_free(buffers[i]);
}

static void values(mw_bytes bytes) {
    mw_reader quick = mw_reader_of(bytes), slow = quick, plain = quick;
    scene_require(mw_read_uint(&quick, UINT64_MAX) == mw_read_long_uint(&slow, UINT64_MAX) && quick.left == slow.left,
                  "the two readers of a uint differ");
    while (plain.left) mw_value_check(&plain, NULL);
    if (!plain.failed) mw_free(mw_tree_decode(bytes));
    check_delta(stage.server->core->state.world.tables[2]->first, bytes);
    scene_call(stage.server, "values", bytes);
}

static void out_of_band(mw_bytes bytes) {
    uint8_t page[MW_MAX_PAGE_BYTES];
    mw_ignored why;
    stage.now_ns += MW_NS_PER_S / MW_QUERIES_PER_S_PER_ADDRESS;
    scene_require(mw_listing_answer(&stage.server->core->state.hub.listing, bytes, 1, stage.now_ns, page, &why) <=
                      bytes.size,
                  "a page is larger than its query");
    scene_call(stage.server, "out_of_band", bytes);
}

/* A second player, who only listens, and the last voice packet that they were sent. */
static mw_hub listener;
static mw_buf heard;

static void hear(void *context, mw_peer *peer, mw_channel channel, mw_bytes packet) {
    (void)context, (void)peer;
    if (channel == MW_CHANNEL_VOICE) mw_write_raw(&heard, packet);
}

static void add_listener(void) {
    mw_link *ends[2];
    mw_hub_free(&listener);
    listener = bare_hub(false);
    listener.events.received = hear;
    mw_write_raw(&listener.greeting, scene_call(stage.server, "listener_greeting", MW_NO_BYTES));
    scene_require(mw_memory_link_pair(ends, 0, MW_PROTOCOL_CODE) && mw_hub_add_link(&listener, ends[0], NULL) &&
                      mw_hub_add_link(&stage.server->core->state.hub, ends[1], NULL),
                  "no link");
    for (int step = 0; step < 6; step++) {
        mw_hub_poll(&listener, stage.now_ns);
        scene_step(&stage);
    }
    scene_call(stage.server, "route_voice", MW_NO_BYTES);
}

/* The listener must get a sound frame unchanged, and nothing of any other. One comes in each tick, within the rates. */
static void speak(mw_bytes frame) {
    static mw_buf expected;
    mw_hub *hub = &stage.server->core->state.hub;
    mw_peer *speaker = hub->peers.items[0];
    mw_buf_clear(&heard);
    mw_buf_clear(&expected);
    bool is_sound = frame.size >= 3 && frame.size <= 259 && frame.data[2] <= 1 && (frame.size > 3 || frame.data[2]);
    if (is_sound) mw_voice_write_down(&expected, speaker->player, 0, frame);
    hub->events.received(hub->events.context, speaker, MW_CHANNEL_VOICE, frame);
    scene_step(&stage);
    mw_hub_poll(&listener, stage.now_ns);
    scene_require(mw_bytes_equal(mw_buf_bytes(&heard), mw_buf_bytes(&expected)), "the listener got something else");
}

/* A server's packet that is accepted has only one spelling. */
static void read_voice(mw_bytes packet) {
    mw_buf again = {0}, up = {0};
    mw_reader reader = mw_reader_of(packet);
    for (mw_voice_frame frame; reader.left && mw_voice_read_down(&reader, &frame); mw_buf_clear(&up)) {
        mw_voice_write_up(&up, &frame);
        mw_voice_write_down(&again, frame.speaker, frame.distance, mw_buf_bytes(&up));
    }
    scene_require(reader.failed || mw_bytes_equal(packet, mw_buf_bytes(&again)), "a voice packet does not lead back");
    mw_buf_free(&again);
    mw_buf_free(&up);
}

/* The bytes are tried as a client's frame, as a server's packet, and as the routes that a new host takes over. */
static void voice(mw_bytes bytes) {
    mw_hub *hub = &stage.server->core->state.hub;
    if (hub->peers.count < 2) add_listener();
    speak(bytes);
    read_voice(bytes);
    scene_call(stage.server, "unpack_voice", bytes);
    hub->events.received(hub->events.context, hub->peers.items[0], MW_CHANNEL_VOICE,
                         (mw_bytes){(uint8_t[]){0, 0, 1}, 3});
    scene_step(&stage);
    mw_hub_poll(&listener, stage.now_ns);
    scene_call(stage.server, "route_voice", MW_NO_BYTES);
}

static void in_lua(mw_bytes bytes) {
    scene_call(stage.server, name, bytes);
    if (stage.server->core->state.has_notices) scene_step(&stage);
}

static const struct target {
    const char *name;
    void (*run)(mw_bytes bytes);
    bool with_client;
} * target, targets[] = {
                {"voice", voice, true},
                {"handshake", handshake},
                {"to_server", to_server, true},
                {"to_client", to_client, true},
                {"values", values},
                {"packages", in_lua},
                {"schemas", in_lua},
                {"rows", in_lua},
                {"json", in_lua},
                {"commands", in_lua, true},
                {"out_of_band", out_of_band},
                {"downloads", in_lua},
                {"gateway", fuzz_gateway},
                {"links", in_lua},
                {"playback", fuzz_playback},
                {"standby_channel", fuzz_migration},
                {"records", fuzz_migration},
};

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count, (void)arguments;
    name = getenv("MOONWIRE_FUZZ");
    for (size_t i = 0; name && i < sizeof targets / sizeof *targets; i++) {
        if (strcmp(targets[i].name, name) == 0) target = &targets[i];
    }
    scene_require(target, "MOONWIRE_FUZZ names no target");
    if (target->run == fuzz_migration) {
        fuzz_migration_begin(target->name);
        return 0;
    }
    scene_open(&stage, true);
    mw_node *source = target->run == to_client ? stage.client : stage.server;
    scene_call(source, "write_seeds", mw_bytes_of(target->name));
    scene_close(&stage);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static size_t inputs;
    if (++inputs % INPUTS_PER_SCENE == 0) scene_close(&stage);
    if (!stage.server && target->run != fuzz_migration) scene_open(&stage, target->with_client);
    target->run((mw_bytes){data, size});
    return 0;
}
