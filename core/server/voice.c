#include "server/voice.h"

#include <math.h>
#include <stdlib.h>

#include "sync/state.h"
#include "wire/voice.h"
#include "world/rooms.h"

#define SILENCE_NS (MW_VOICE_SILENCE_MS * MW_NS_PER_MS)
#define BURST_S (MW_VOICE_BURST_MS / 1000.0)
#define PACKET_BYTES (MW_MAX_UNRELIABLE_BYTES - MW_TAG_BYTES - 8) /* the seal's counter takes up to 8 */
#define FRAME_OVERHEAD_BYTES 8                                    /* the speaker, the distance and the length */

/* Frames cannot wait for the tick, so the server polls for them while anybody could be heard. It polls faster during a
 * conversation, which lasts through its pauses. */
#define QUIET_POLL_NS (8 * MW_NS_PER_MS)
#define CONVERSATION_POLL_NS (4 * MW_NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * MW_NS_PER_S)

/* A frame on its way to its listeners. */
typedef struct {
    mw_voice *voice;
    const mw_peer *speaker;
    mw_bytes packet;
} delivery;

/* Nobody speaks or hears until they are ready, by which time every mod has had its chance to turn them away. */
static bool takes_part(const mw_peer *peer) {
    return peer->state == MW_PEER_OPEN && peer->gates[0] == MW_GATE_OPEN;
}

/* Listeners */

static void send_packet(mw_voice *voice, mw_voice_member *listener) {
    if (!listener->packet.failed)
        mw_hub_send(voice->hub, listener->peer, MW_CHANNEL_VOICE, mw_buf_bytes(&listener->packet));
    mw_buf_clear(&listener->packet);
}

void mw_voice_flush(mw_voice *voice) {
    for (size_t i = 0; i < voice->waiting.count; i++) send_packet(voice, voice->waiting.items[i]);
    voice->waiting.count = 0;
}

uint64_t mw_voice_poll_ns(const mw_voice *voice) {
    if (voice->forwarded_ns && voice->hub->now_ns < voice->forwarded_ns + LONGEST_PAUSE_NS) return CONVERSATION_POLL_NS;
    return voice->open_routes && voice->roster->online.count > 1 ? QUIET_POLL_NS : 0;
}

/* A speaker keeps their place until they fall silent, so that a newcomer never cuts a sentence short. The end mark does
 * not free it, or a speaker could get past the cap by marking every frame. */
static bool take_place(mw_voice_member *listener, uint32_t speaker, uint64_t now_ns) {
    mw_voice_place *found = NULL;
    for (mw_voice_place *place = listener->places; place < listener->places + MW_MAX_VOICES_PER_LISTENER; place++) {
        if (place->speaker == speaker || (!found && place->until_ns <= now_ns)) found = place;
        if (place->speaker == speaker || !place->speaker) break; /* places fill from the first */
    }
    if (found) *found = (mw_voice_place){speaker, now_ns + SILENCE_NS};
    return found != NULL;
}

static bool has_blocked(const mw_voice_member *listener, uint32_t speaker) {
    for (size_t i = 0; i < listener->blocked.count; i++) {
        if (listener->blocked.items[i] == speaker) return true;
    }
    return false;
}

static void offer(const delivery *frame, mw_voice_member *listener, uint8_t distance) {
    mw_voice *voice = frame->voice;
    uint32_t speaker = frame->speaker->player;
    if (listener->last_frame == voice->frames_in || listener->peer == frame->speaker) return;
    listener->last_frame = voice->frames_in;
    if (!listener->is_listening || !takes_part(listener->peer) || has_blocked(listener, speaker)) return;
    if (!take_place(listener, speaker, voice->hub->now_ns)) {
        voice->dropped[MW_VOICE_CROWDED]++;
        return;
    }
    mw_buf *out = &listener->packet;
    if (!out->size && !out->failed) voice->waiting.items[voice->waiting.count++] = listener;
    if (out->size + frame->packet.size + FRAME_OVERHEAD_BYTES > PACKET_BYTES) send_packet(voice, listener);
    mw_voice_write_down(out, speaker, distance, frame->packet);
    voice->frames_out++;
    voice->forwarded_ns = voice->hub->now_ns;
}

/* Routes */

static mw_point locate(const mw_peer *peer) {
    const mw_focus *focus = peer->replica ? &peer->replica->focus : NULL;
    return focus && focus->id ? focus->sphere.centre : (mw_point){NAN, NAN, NAN};
}

static int compare_rooms(const void *a, const void *b) {
    const mw_voice_listener *first = a, *second = b;
    if (first->room != second->room) return first->room < second->room ? -1 : 1;
    uint32_t one = first->member->peer->player, other = second->member->peer->player;
    return (one > other) - (one < other);
}

/* Rooms are read from the world and not from the replicas, which learn of a move only at the next tick. */
static void list_listeners(mw_voice *voice) {
    if (voice->are_listeners_current && voice->player_moves == voice->world->player_moves) return;
    voice->are_listeners_current = true;
    voice->player_moves = voice->world->player_moves;
    voice->listeners.count = 0;
    for (size_t i = 0; i < voice->members.count; i++) {
        mw_voice_member *member = voice->members.items[i];
        if (!member->is_listening) continue;
        uint64_t room = mw_player_room(voice->world, member->peer->player);
        voice->listeners.items[voice->listeners.count++] = (mw_voice_listener){member, room, locate(member->peer)};
    }
    if (voice->world->has_rooms)
        qsort(voice->listeners.items, voice->listeners.count, sizeof(mw_voice_listener), compare_rooms);
}

typedef struct {
    const mw_voice_listener *first, *end;
} listener_span;

/* The listeners who are in the speaker's room, or like the speaker in none. */
static listener_span find_roommates(const delivery *frame) {
    list_listeners(frame->voice);
    const mw_voice_listener *all = frame->voice->listeners.items;
    uint64_t room = mw_player_room(frame->voice->world, frame->speaker->player);
    size_t count = frame->voice->listeners.count, low = 0, high = count;
    if (!frame->voice->world->has_rooms) return (listener_span){all, all + count};
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].room < room) low = middle + 1;
        else high = middle;
    }
    while (high < count && all[high].room == room) high++;
    return (listener_span){all + low, all + high};
}

static void offer_to_room(const delivery *frame) {
    listener_span span = find_roommates(frame);
    for (const mw_voice_listener *listener = span.first; listener < span.end; listener++)
        offer(frame, listener->member, 0);
}

static void offer_to_everyone(const delivery *frame) {
    list_listeners(frame->voice);
    for (size_t i = 0; i < frame->voice->listeners.count; i++) offer(frame, frame->voice->listeners.items[i].member, 0);
}

static void offer_to_list(const delivery *frame, mw_bytes list) {
    for (mw_reader ids = mw_reader_of(list); ids.left;) {
        const mw_player *player = mw_roster_player(frame->voice->roster, mw_read_uint(&ids, MW_MAX_PLAYER_ID));
        if (player && player->peer->voice) offer(frame, player->peer->voice, 0);
    }
}

static void offer_within(const delivery *frame, double radius) {
    mw_sphere range = {locate(frame->speaker), radius};
    listener_span span = find_roommates(frame);
    for (const mw_voice_listener *listener = span.first; listener < span.end; listener++) {
        if (!mw_within(listener->at, range)) continue;
        double share = sqrt(mw_distance_squared(range.centre, listener->at)) / radius;
        offer(frame, listener->member, share > 0 ? (uint8_t)lround(fmin(share, 1) * UINT8_MAX) : 0);
    }
}

/* The radius comes last, so that a listener whom another route reaches too is told of no distance. */
static void follow_routes(const delivery *frame, const mw_voice_member *speaker) {
    double radius = -1;
    for (size_t i = 0; i < speaker->routes.count; i++) {
        const mw_voice_route *route = &speaker->routes.items[i];
        if (route->kind == MW_ROUTE_EVERYONE) offer_to_everyone(frame);
        if (route->kind == MW_ROUTE_ROOM) offer_to_room(frame);
        if (route->kind == MW_ROUTE_LIST) offer_to_list(frame, mw_buf_bytes(&route->list));
        if (route->kind == MW_ROUTE_RADIUS) radius = fmax(radius, route->radius);
    }
    if (radius >= 0) offer_within(frame, radius);
}

/* Speakers */

static bool is_silenced(const mw_voice_member *speaker) {
    for (size_t i = 0; i < speaker->routes.count; i++) {
        if (speaker->routes.items[i].silences) return true;
    }
    return false;
}

static bool is_within_rates(const mw_hub *hub, mw_voice_member *speaker, size_t bytes) {
    return mw_hub_allows(hub, &speaker->frames, 1, MW_VOICE_FRAMES_PER_S, MW_VOICE_FRAMES_PER_S * BURST_S) &&
           mw_hub_allows(hub, &speaker->bytes, (double)bytes, MW_VOICE_BYTES_PER_S, MW_VOICE_BYTES_PER_S * BURST_S);
}

static void refuse(mw_voice *voice, mw_peer *peer, mw_voice_drop reason) {
    voice->dropped[reason]++;
    mw_hub_count_refusal(voice->hub, peer);
}

void mw_voice_receive(mw_voice *voice, mw_peer *peer, mw_bytes packet) {
    mw_voice_frame frame;
    mw_voice_member *speaker = mw_voice_member_of(voice, peer);
    if (!speaker) return;
    voice->frames_in++;
    if (packet.size > MW_VOICE_HEADER_BYTES + MW_MAX_VOICE_PAYLOAD_BYTES) refuse(voice, peer, MW_VOICE_OVERSIZED);
    else if (!mw_voice_read_up(packet, &frame)) refuse(voice, peer, MW_VOICE_MALFORMED);
    else if (!is_within_rates(voice->hub, speaker, frame.payload.size)) refuse(voice, peer, MW_VOICE_OVER_RATE);
    else if (!takes_part(peer) || is_silenced(speaker)) voice->dropped[MW_VOICE_SILENCED]++;
    else {
        speaker->speaking_until_ns = voice->hub->now_ns + SILENCE_NS;
        voice->has_speakers = true;
        follow_routes(&(delivery){voice, peer, packet}, speaker);
    }
}

/* `tell` runs scripts, which may add members, but none is removed before the update ends. */
void mw_voice_tick(mw_voice *voice, mw_speaking_fn *tell, void *context) {
    voice->are_listeners_current = false;
    if (!voice->has_speakers) return;
    voice->has_speakers = false;
    for (size_t i = 0; i < voice->members.count; i++) {
        mw_voice_member *member = voice->members.items[i];
        bool is_speaking = member->speaking_until_ns > voice->hub->now_ns;
        voice->has_speakers = voice->has_speakers || is_speaking;
        if (is_speaking == member->is_announced) continue;
        member->is_announced = is_speaking;
        if (member->peer->player) tell(context, member->peer->player, is_speaking);
    }
}

/* Members */

mw_voice_member *mw_voice_member_of(mw_voice *voice, mw_peer *peer) {
    if (peer->voice) return peer->voice;
    size_t count = voice->members.count + 1;
    if (MW_RESERVE(voice->members, count) && MW_RESERVE(voice->waiting, count) && MW_RESERVE(voice->listeners, count))
        peer->voice = calloc(1, sizeof *peer->voice);
    if (!peer->voice) {
        mw_peer_close_for_memory(peer);
        return NULL;
    }
    peer->voice->peer = peer;
    return voice->members.items[voice->members.count++] = peer->voice;
}

mw_voice_route *mw_voice_route_of(mw_voice *voice, mw_peer *peer, uint32_t mod) {
    mw_voice_member *member = mw_voice_member_of(voice, peer);
    if (!member) return NULL;
    for (size_t i = 0; i < member->routes.count; i++) {
        if (member->routes.items[i].mod == mod) return &member->routes.items[i];
    }
    if (MW_PUSH(member->routes, (mw_voice_route){.mod = mod})) return &member->routes.items[member->routes.count - 1];
    mw_peer_close_for_memory(peer);
    return NULL;
}

bool mw_voice_set_route(mw_voice *voice, mw_voice_route *route, mw_voice_route_kind kind, double radius,
                        mw_bytes list) {
    voice->open_routes -= route->kind != MW_ROUTE_NOBODY;
    mw_buf_clear(&route->list);
    mw_write_raw(&route->list, list);
    route->kind = route->list.failed ? MW_ROUTE_NOBODY : kind;
    route->radius = radius;
    voice->open_routes += route->kind != MW_ROUTE_NOBODY;
    voice->route_changes++;
    return !route->list.failed;
}

static void free_route(mw_voice *voice, mw_voice_route *route) {
    voice->open_routes -= route->kind != MW_ROUTE_NOBODY;
    voice->route_changes++;
    mw_buf_free(&route->list);
}

void mw_voice_lift(mw_voice *voice, uint32_t mod) {
    for (size_t i = 0; i < voice->members.count; i++) {
        mw_voice_member *member = voice->members.items[i];
        for (size_t at = 0; at < member->routes.count; at++) {
            if (member->routes.items[at].mod != mod) continue;
            free_route(voice, &member->routes.items[at]);
            member->routes.items[at] = member->routes.items[--member->routes.count];
        }
    }
}

static void free_member(mw_voice *voice, mw_voice_member *member) {
    for (size_t i = 0; i < member->routes.count; i++) free_route(voice, &member->routes.items[i]);
    free(member->routes.items);
    free(member->blocked.items);
    mw_buf_free(&member->packet);
    free(member);
}

void mw_voice_forget(mw_voice *voice, mw_peer *peer) {
    if (!peer->voice) return;
    mw_voice_flush(voice);
    size_t at = 0;
    while (voice->members.items[at] != peer->voice) at++;
    voice->members.items[at] = voice->members.items[--voice->members.count];
    voice->are_listeners_current = false;
    free_member(voice, peer->voice);
    peer->voice = NULL;
}

void mw_voice_free(mw_voice *voice) {
    for (size_t i = 0; i < voice->members.count; i++) free_member(voice, voice->members.items[i]);
    free(voice->members.items);
    free(voice->waiting.items);
    free(voice->listeners.items);
}
