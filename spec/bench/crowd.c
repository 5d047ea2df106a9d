/* Thin players for the benchmark's mods, since one core cannot run the scripts of thousands of whole clients.
 * To the server they are like any other: they join, say hello, fetch, open every packet, acknowledge and walk.
 * They count the samples that they get, and keep no world.
 *
 *   crowd PLAYERS HZ PORT    one that walks sends an input at every second tick
 *
 * A line on standard input is answered with the counts so far, "walk" starts the walking. "speak N" has all listen, and
 * the first N speak, each at their own moment in every 20 ms; HZ must then be a multiple of 50.
 *
 * "move ID..." gives each player a pawn of `action` or `matches`, which it moves with a predicted input in every tick.
 * Loopback has no delay, so it acts on what it knew a round trip ago: it repeats inputs, and acknowledges, as a distant
 * client does. "move" alone has them all stand still.
 */
#include <math.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

#include "app/app.h"
#include "link/connect.h"
#include "peer/hub.h"
#include "wire/bits.h"
#include "wire/datagram.h"
#include "wire/prediction.h"
#include "wire/voice.h"

#define HANDSHAKES_AT_ONCE 30
#define MOST_TICKS_OWED \
    20 /* it catches up after running slowly, or the server would get fewer inputs than it should \
        */
#define WALK_STEPS 201
#define VOICE_PAYLOAD_BYTES 60 /* 24 kbit/s */
#define ROUND_TRIP_MS 150
#define MOST_ROUND_TRIP_TICKS 32
#define LINE_BYTES 65536
#define DRAWN_AGO_MS 95
#define TURN_PER_TICK 0.02 /* in radians: a pawn goes round in a circle, and so stays in its range */
#define HASH_BYTES 64
#define INDEX_BYTES 1024

enum { CHUNK_COMPRESSED = 1, CHUNK_LAST = 4, CHUNK_UNAVAILABLE = 8 };

typedef struct {
    mw_ack ack;
    uint64_t received; /* the last predicted input that the server has */
} knowledge;

typedef struct {
    mw_hub hub;
    mw_ack ack;
    uint64_t serial, acknowledged;
    unsigned requested, answered; /* files of `news` */
    uint64_t indexes;             /* a bit for each of those requests that is for an index */
    enum { CONNECTING, LOADING, PLAYING, FETCHING, SWAPPING } phase;
    mw_buf offers;

    uint64_t pawn, time_us;
    mw_progress progress;
    knowledge known[MOST_ROUND_TRIP_TICKS]; /* in each of the last ticks */
    uint64_t sent_ms[MW_MAX_PREDICTIONS];   /* of each input, by its number */
} player;

static unsigned long count, opened, joined, swapped, samples, speakers, frames, ran, carried;
static uint64_t walk_id, move_id;
static uint64_t round_trip_ticks; /* less the one that loopback takes */
static mw_buf out;

static _Noreturn void fail(const char *why) {
    (void)fprintf(stderr, "crowd: %s\n", why);
    exit(1);
}

static mw_bytes read_value(mw_reader *reader) {
    const uint8_t *start = reader->next;
    mw_value_check(reader, NULL);
    return (mw_bytes){start, (size_t)(reader->next - start)};
}

static bool is_string(mw_bytes value, const char *text) {
    mw_reader reader = mw_reader_of(value);
    return mw_read_byte(&reader) == MW_TAG_STRING && mw_bytes_equal(mw_read_blob(&reader, SIZE_MAX), mw_bytes_of(text));
}

/* Of a table without a list part. Empty if it has no such key. */
static mw_bytes field_of(mw_bytes table, const char *key) {
    mw_reader reader = mw_reader_of(table);
    mw_read_raw(&reader, 2);
    while (reader.left > 1) {
        bool found = is_string(read_value(&reader), key);
        mw_bytes value = read_value(&reader);
        if (found) return value;
    }
    return (mw_bytes){0};
}

static void write_text(mw_buf *buf, const char *text) {
    mw_value_write_string(buf, mw_bytes_of(text));
}

static void open_table(mw_buf *buf) {
    mw_write_byte(buf, MW_TAG_TABLE);
    mw_write_uint(buf, 0);
}

static void find_message(mw_bytes offer, const char *name, uint64_t *id) {
    mw_reader reader = mw_reader_of(field_of(field_of(offer, "messages"), name));
    if (mw_read_byte(&reader) == MW_TAG_INT) *id = (uint64_t)mw_read_int(&reader);
}

static void write_report(mw_bytes offer) {
    if (offer.data[0] != MW_TAG_TABLE) return; /* it has not changed, so the last report stands */
    find_message(offer, "walk", &walk_id);
    find_message(offer, "move", &move_id);
    mw_write_raw(&out, field_of(offer, "name"));
    open_table(&out);
    write_text(&out, "serial");
    mw_write_raw(&out, field_of(offer, "serial"));
    write_text(&out, "build");
    mw_write_raw(&out, field_of(offer, "hash"));
    write_text(&out, "status");
    write_text(&out, "ready");
    write_text(&out, "probes");
    open_table(&out);
    mw_write_byte(&out, MW_TAG_NIL);
    mw_write_byte(&out, MW_TAG_NIL);
}

static uint64_t open_offers(const player *self, mw_reader *offers) {
    *offers = mw_reader_of(mw_buf_bytes(&self->offers));
    mw_read_byte(offers);
    return mw_read_uint(offers, MW_MAX_MODS);
}

static void say_hello(const player *self, mw_peer *peer) {
    mw_reader offers;
    mw_buf_clear(&out);
    write_text(&out, "hello");
    open_table(&out);
    for (uint64_t left = open_offers(self, &offers); left > 0; left--) write_report(read_value(&offers));
    mw_write_byte(&out, MW_TAG_NIL);
    mw_peer_queue_blob(peer, MW_FRAME_CONTROL, mw_buf_bytes(&out));
}

/* Only `news` ever changes. */
static mw_bytes find_news(const player *self) {
    mw_reader offers;
    for (uint64_t left = open_offers(self, &offers); left > 0; left--) {
        mw_bytes offer = read_value(&offers);
        if (offer.data[0] == MW_TAG_TABLE && is_string(field_of(offer, "name"), "news")) return offer;
    }
    fail("there is no news");
}

static void fetch(player *self, mw_peer *peer, mw_bytes hash, bool is_index) {
    if (self->requested == 64) fail("the news has too many files");
    mw_buf_clear(&out);
    write_text(&out, "fetch");
    for (uint64_t length = 1; length <= 2; length++) { /* a list of one request, which is a hash and an offset */
        mw_write_byte(&out, MW_TAG_TABLE);
        mw_write_uint(&out, length);
    }
    mw_value_write_string(&out, hash);
    mw_write_raw(&out, (mw_bytes){(const uint8_t[]){MW_TAG_INT, 0, MW_TAG_NIL, MW_TAG_NIL}, 4});
    mw_peer_queue_blob(peer, MW_FRAME_CONTROL, mw_buf_bytes(&out));
    self->indexes |= (uint64_t)is_index << self->requested++;
}

static void fetch_news(player *self, mw_peer *peer) {
    mw_reader hash = mw_reader_of(field_of(find_news(self), "hash"));
    mw_read_byte(&hash);
    self->requested = self->answered = 0;
    self->indexes = 0;
    fetch(self, peer, mw_read_blob(&hash, HASH_BYTES), true);
}

/* Asks for every file that an index lists. The index is short, and so comes in one chunk. */
static void fetch_listed(player *self, mw_peer *peer, unsigned flags, mw_bytes data) {
    uint8_t inflated[INDEX_BYTES];
    if (flags & CHUNK_COMPRESSED)
        data = (mw_bytes){inflated, ZSTD_decompress(inflated, sizeof inflated, data.data, data.size)};
    if (ZSTD_isError(data.size) || !(flags & CHUNK_LAST)) fail("an index is too long");
    mw_reader index = mw_reader_of(data);
    for (mw_read_raw(&index, 5); index.left;) {
        size_t length = mw_read_byte(&index);
        length |= (size_t)mw_read_byte(&index) << 8;
        bool is_index = mw_bytes_equal(mw_read_raw(&index, length), mw_bytes_of("assets/"));
        mw_read_raw(&index, 4);
        fetch(self, peer, mw_read_raw(&index, HASH_BYTES), is_index);
    }
}

static void read_chunk(player *self, mw_peer *peer, mw_bytes chunk) {
    mw_reader reader = mw_reader_of(chunk);
    unsigned flags = mw_read_byte(&reader);
    if (flags & CHUNK_UNAVAILABLE || self->answered == self->requested) fail("a download has failed");
    if (self->indexes >> self->answered & 1) fetch_listed(self, peer, flags, mw_read_raw(&reader, reader.left));
    if (!(flags & CHUNK_LAST) || ++self->answered < self->requested) return;
    say_hello(self, peer);
    self->phase = SWAPPING;
}

/* What follows the name of a control message in the batch. No data means that there is none. */
static mw_bytes find_control(mw_bytes batch, const char *name) {
    mw_buf_clear(&out);
    write_text(&out, name);
    const uint8_t *found = memmem(batch.data, batch.size, out.data, out.size);
    return found ? (mw_bytes){found + out.size, batch.size - (size_t)(found - batch.data) - out.size} : (mw_bytes){0};
}

static void read_batch(player *self, mw_peer *peer, mw_bytes batch) {
    static const char *const awaited[] = {"welcome", "ready", "mods", "live", "live"};
    mw_reader message = mw_reader_of(find_control(batch, awaited[self->phase]));
    if (!message.next) return;
    if (self->phase == LOADING || self->phase == SWAPPING) {
        if (self->phase == LOADING && ++joined == count) (void)printf("all %lu have joined\n", count);
        if (self->phase == SWAPPING && ++swapped == count) (void)printf("all %lu have swapped\n", count);
        self->phase = PLAYING;
        return;
    }
    for (int i = 0; self->phase == CONNECTING && i < 2; i++) read_value(&message); /* its id, and the tick rate */
    mw_buf_clear(&self->offers);
    mw_write_raw(&self->offers, read_value(&message));
    if (self->phase == CONNECTING) say_hello(self, peer);
    else fetch_news(self, peer);
    self->phase = self->phase == CONNECTING ? LOADING : FETCHING;
}

/* A sample of `world` has three numbers for `at` and one for `yaw`. One of `action` has only two for `at`. */
static unsigned count_axes(void) {
    return move_id ? 2 : 3;
}

static bool has_yaw(void) {
    return !move_id;
}

static void skip_delta(mw_reader *reader) {
    mw_bits bits = {0};
    for (uint64_t left = count_axes() * mw_read_bits(reader, &bits, 1); left > 0; left--)
        mw_read_difference(reader, &bits);
    if (has_yaw() && mw_read_bits(reader, &bits, 1)) mw_read_difference(reader, &bits);
    mw_read_padding(reader, &bits);
}

static void read_progress(player *self, mw_reader report) {
    mw_progress progress = mw_progress_read(&report);
    if (report.failed) fail("a malformed report");
    ran += (unsigned long)(progress.ran - self->progress.ran);
    self->progress = progress;
}

/* False if the item needs a batch that has not come. */
static bool read_item(player *self, uint64_t id, mw_reader *reader, uint64_t lacking) {
    unsigned flags = mw_read_byte(reader);
    if (!id && flags == MW_ITEM_PROGRESS) {
        read_progress(self, mw_reader_of(mw_read_blob(reader, SIZE_MAX)));
        return true;
    }
    if (flags & MW_ITEM_LATE) mw_read_uint(reader, UINT64_MAX);
    if (flags & MW_ITEM_NEEDS_BATCH) {
        bool satisfied = mw_read_uint(reader, UINT64_MAX) >= lacking;
        mw_read_blob(reader, SIZE_MAX);
        samples += satisfied;
        return satisfied;
    }
    if (flags >> MW_ITEM_AGE_SHIFT & MW_ITEM_SLOT) skip_delta(reader);
    else
        for (unsigned i = 0; i < count_axes() + has_yaw(); i++) mw_read_uint(reader, UINT64_MAX);
    samples++;
    return true;
}

static void read_packet(player *self, const mw_peer *peer, mw_reader reader) {
    uint64_t batches = mw_read_uint(&reader, UINT64_MAX), have = peer->seal.received[MW_CHANNEL_ORDERED];
    self->time_us = mw_read_uint(&reader, UINT64_MAX);
    mw_read_uint(&reader, UINT64_MAX);
    if (batches < have) return;
    bool whole = true;
    for (uint64_t previous_id = 0; reader.left;)
        whole = read_item(self, mw_read_item_id(&reader, &previous_id), &reader, batches - have) && whole;
    if (reader.failed) fail("a malformed packet");
    mw_ack_record(&self->ack, peer->seal.received[MW_CHANNEL_UNRELIABLE], whole);
}

static void read_voice(mw_reader reader) {
    for (mw_voice_frame frame; reader.left; frames++) {
        if (!mw_voice_read_down(&reader, &frame) || frame.payload.size != VOICE_PAYLOAD_BYTES)
            fail("a malformed frame");
    }
}

static void on_received(void *self, mw_peer *peer, mw_channel channel, mw_bytes batch) {
    if (channel == MW_CHANNEL_ORDERED) read_batch(self, peer, batch);
    else if (channel == MW_CHANNEL_DOWNLOAD) read_chunk(self, peer, batch);
    else if (channel == MW_CHANNEL_VOICE) read_voice(mw_reader_of(batch));
    else read_packet(self, peer, mw_reader_of(batch));
}

static void on_opened(void *self, mw_peer *peer, mw_bytes greeting) {
    (void)self, (void)peer, (void)greeting;
    opened++;
}

static void on_dropped(void *self, mw_peer *peer, const char *reason) {
    (void)self, (void)peer;
    fail(reason);
}

static void on_closed(void *self, mw_peer *peer) {
    on_dropped(self, peer, peer->reason);
}

static void start(player *self, size_t number, uint16_t port) {
    uint8_t secret[MW_KEY_BYTES];
    char name[32];
    randombytes_buf(secret, sizeof secret);
    mw_keypair_init(&self->hub.identity, secret);
    self->hub.events = (mw_hub_events){on_opened, on_received, on_dropped, on_closed, self};
    (void)snprintf(name, sizeof name, "Thin%zu", number);
    open_table(&self->hub.greeting);
    write_text(&self->hub.greeting, "name");
    write_text(&self->hub.greeting, name);
    write_text(&self->hub.greeting, "any_name"); /* as a bot does, so that the next crowd can have the same names */
    mw_write_byte(&self->hub.greeting, MW_TAG_TRUE);
    mw_write_byte(&self->hub.greeting, MW_TAG_NIL);
    mw_conn *conn;
    mw_link *link = mw_connect(&(mw_name){"127.0.0.1", port}, (mw_lag){0}, MW_PROTOCOL_CODE, &conn);
    if (!link || !mw_hub_add_link(&self->hub, link, conn)) fail("out of memory");
}

static void send_packet(player *self, mw_peer *peer, bool walks) {
    static mw_buf fields;
    mw_buf_clear(&out);
    self->ack.batches = peer->seal.received[MW_CHANNEL_ORDERED];
    mw_ack_write(&out, self->ack);
    if (walks) {
        mw_buf_clear(&fields);
        for (int axis = 0; axis < 2; axis++) mw_write_uint(&fields, (uint64_t)random() % WALK_STEPS);
        mw_write_uint(&out, ++self->serial);
        mw_write_uint(&out, walk_id);
        mw_write_blob(&out, mw_buf_bytes(&fields));
    }
    self->acknowledged = self->ack.packets;
    mw_hub_send(&self->hub, peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(&out));
}

static void write_move(const player *self, uint64_t number) {
    static mw_buf part;
    mw_write_uint(&out, move_id);
    mw_buf_clear(&part);
    mw_stamp_write(&part, (mw_stamp){self->sent_ms[number % MW_MAX_PREDICTIONS], DRAWN_AGO_MS, true});
    mw_write_blob(&out, mw_buf_bytes(&part));
    double heading = (double)self->pawn + (double)number * TURN_PER_TICK;
    mw_buf_clear(&part);
    mw_write_uint(&part, self->pawn);
    mw_write_uint(&part, (uint64_t)lround((1 + cos(heading)) * (WALK_STEPS - 1) / 2));
    mw_write_uint(&part, (uint64_t)lround((1 + sin(heading)) * (WALK_STEPS - 1) / 2));
    mw_write_blob(&out, mw_buf_bytes(&part));
}

static void send_moves(player *self, mw_peer *peer) {
    self->ack.batches = peer->seal.received[MW_CHANNEL_ORDERED];
    knowledge *slot = &self->known[self->serial % round_trip_ticks], known = *slot;
    *slot = (knowledge){self->ack, self->progress.received};
    if (++self->serial - known.received > MW_MAX_PREDICTIONS) fail("the server takes no inputs");
    self->sent_ms[self->serial % MW_MAX_PREDICTIONS] = self->time_us / 1000;
    mw_buf_clear(&out);
    mw_ack_write(&out, known.ack);
    mw_write_uint(&out, 0);
    mw_write_uint(&out, known.received + 1);
    for (uint64_t number = known.received + 1; number <= self->serial && out.size < MW_MAX_UNRELIABLE_FIELDS_BYTES;
         number++, carried++)
        write_move(self, number);
    mw_hub_send(&self->hub, peer, MW_CHANNEL_UNRELIABLE, mw_buf_bytes(&out));
}

static void start_moving(player *self, uint64_t pawn) {
    self->pawn = pawn;
    self->ack.batches = mw_hub_server(&self->hub)->seal.received[MW_CHANNEL_ORDERED];
    for (size_t i = 0; i < round_trip_ticks; i++) self->known[i].ack = self->ack;
}

static void start_listening(const player *self) {
    mw_buf_clear(&out);
    write_text(&out, "listen");
    mw_write_byte(&out, MW_TAG_TRUE);
    mw_peer_queue_blob(mw_hub_server(&self->hub), MW_FRAME_CONTROL, mw_buf_bytes(&out));
}

static void speak(player *self, uint64_t sequence) {
    static const uint8_t payload[VOICE_PAYLOAD_BYTES];
    mw_buf_clear(&out);
    mw_voice_write_up(&out, &(mw_voice_frame){.sequence = (uint16_t)sequence, .payload = {payload, sizeof payload}});
    mw_hub_send(&self->hub, mw_hub_server(&self->hub), MW_CHANNEL_VOICE, mw_buf_bytes(&out));
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * MW_NS_PER_S + (uint64_t)now.tv_nsec;
}

static void step(player *self, bool walks) {
    mw_hub_poll(&self->hub, now_ns());
    mw_peer *peer = mw_hub_server(&self->hub);
    mw_hub_send_outbox(&self->hub, peer);
    walks = walks && self->phase >= PLAYING;
    if (self->pawn) send_moves(self, peer);
    else if (walks || self->ack.packets - self->acknowledged >= MW_ACK_EVERY_PACKETS) send_packet(self, peer, walks);
    mw_hub_flush(&self->hub, true);
}

int main(int argc, char **argv) {
    if (argc != 4 || sodium_init() < 0 || setvbuf(stdout, NULL, _IOLBF, 0) != 0) return 2;
    if (setvbuf(stdin, NULL, _IONBF, 0) != 0) return 2; /* or poll would miss a line that is in the buffer */
    mw_blocks_start();
    count = strtoul(argv[1], NULL, 10);
    size_t started = 0;
    uint64_t tick_ns = MW_NS_PER_S / strtoul(argv[2], NULL, 10);
    round_trip_ticks = ROUND_TRIP_MS * MW_NS_PER_MS / tick_ns;
    round_trip_ticks = round_trip_ticks < 2                       ? 1
                       : round_trip_ticks > MOST_ROUND_TRIP_TICKS ? MOST_ROUND_TRIP_TICKS
                                                                  : round_trip_ticks - 1;
    player *players = calloc(count, sizeof *players);
    if (!players) fail("out of memory");
    bool walking = false;
    for (uint64_t tick = 0, due_ns = now_ns();; tick++) {
        for (; started < count && started < opened + HANDSHAKES_AT_ONCE; started++)
            start(&players[started], started, (uint16_t)strtoul(argv[3], NULL, 10));
        uint64_t ticks_per_frame = MW_VOICE_FRAME_MS * MW_NS_PER_MS / tick_ns;
        for (size_t i = 0; ticks_per_frame && i < speakers && i < started; i++) {
            if ((tick + i) % ticks_per_frame == 0) speak(&players[i], tick / ticks_per_frame);
        }
        for (size_t i = 0; i < started; i++) step(&players[i], walking && (tick + i) % 2 == 0);

        uint64_t now = now_ns();
        due_ns = due_ns + MOST_TICKS_OWED * tick_ns > now ? due_ns + tick_ns : now;
        int wait_ms = due_ns > now ? (int)((due_ns - now) / MW_NS_PER_MS) : 0;
        if (poll(&(struct pollfd){.events = POLLIN}, 1, wait_ms) <= 0) continue;
        static char line[LINE_BYTES];
        if (!fgets(line, sizeof line, stdin)) exit(0);
        walking = walking || line[0] == 'w';
        if (line[0] == 's') speakers = strtoul(line + strlen("speak"), NULL, 10);
        for (size_t i = 0; line[0] == 's' && i < started; i++) start_listening(&players[i]);
        char *ids = line + strlen("move");
        for (size_t i = 0; line[0] == 'm' && i < started; i++) start_moving(&players[i], strtoull(ids, &ids, 10));
        (void)printf("{\"samples\":%lu,\"frames\":%lu,\"ran\":%lu,\"carried\":%lu}\n", samples, frames, ran, carried);
    }
}
