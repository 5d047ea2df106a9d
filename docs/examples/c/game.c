/* A game that hosts a server and plays on it: it collects three coins, with a live reload after the first.
 *
 *   cc game.c $(pkg-config --cflags --libs moonwire) -o game && ./game mods */
#include <moonwire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COINS 3

/* The game's own objects. It knows a coin by its place here, and Moonwire translates. */
static struct {
    int in_use;
    double x, y;
} sprites[COINS];

static mw_node *server, *client;
static int taken;

static void check(mw_node *node, mw_result result) {
    if (result == MW_OK) return;
    (void)fprintf(stderr, "%s\n", mw_error(node));
    exit(1);
}

static mw_result play_sound(void *user, const mw_value *arguments, mw_value **result) {
    (void)user, (void)result;
    printf("sound: %s\n", mw_to_string(mw_at(arguments, 0), NULL));
    return MW_OK;
}

static void add_sprite(const mw_value *event) {
    int number = 0;
    while (number < COINS && sprites[number].in_use) number++;
    if (number == COINS) return;
    const mw_value *at = mw_get(mw_get(event, "fields"), "at");
    sprites[number].in_use = 1;
    sprites[number].x = mw_to_float(mw_get(at, "x"));
    sprites[number].y = mw_to_float(mw_get(at, "y"));
    check(client, mw_bind(client, mw_to_id(mw_get(event, "entity")), number));
    printf("sprite %d appears at %g, %g\n", number, sprites[number].x, sprites[number].y);
}

static void take(int sprite) {
    uint64_t coin;
    check(client, mw_bound(client, "Coin", sprite, &coin));
    check(client, mw_request(client, "take", mw_put(mw_new_table(), "coin", mw_new_entity(coin)), NULL));
}

static void on_answer(const mw_value *event) {
    const mw_value *reply = mw_get(event, "reply");
    if (reply) printf("total: %d\n", (int)mw_to_int(mw_get(reply, "total")));
    else printf("denied: %s\n", mw_to_string(mw_get(mw_get(event, "denial"), "text"), NULL));
    if (++taken == 1) check(server, mw_reload(server, "coins"));
    if (taken < COINS) take(taken);
    else check(server, mw_stop(server, "the level is over"));
}

static void on_event(const mw_value *event) {
    const char *type = mw_to_string(mw_get(event, "type"), NULL);
    if (!strcmp(type, "spawn")) add_sprite(event);
    if (!strcmp(type, "despawn")) sprites[mw_to_int(mw_get(event, "local_id"))].in_use = 0;
    if (!strcmp(type, "ready")) take(0);
    if (!strcmp(type, "answer")) on_answer(event);
    if (mw_get(event, "text")) printf("%s: %s\n", type, mw_to_string(mw_get(event, "text"), NULL));
}

static void step(mw_node *node) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    mw_update(node, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
    for (mw_value *event; (event = mw_poll(node)); mw_free(event)) on_event(event);
}

int main(int argc, char **argv) {
    server = mw_create();
    client = mw_create();
    if (!server || !client) return 1;
    check(server, mw_serve(server, mw_put(mw_new_table(), "mods", mw_new_string(argc > 1 ? argv[1] : "mods")), NULL));
    check(server, mw_emit(server, "level", mw_new_int(COINS)));

    /* With the option "address" instead of mw_host, this would join a server elsewhere. */
    check(client, mw_register(client, "play_sound", play_sound, NULL));
    check(client, mw_watch(client, "Coin"));
    check(client, mw_join(client, mw_put(mw_new_table(), "name", mw_new_string("Ada")), NULL));
    check(client, mw_host(server, client));

    while (mw_is_connected(client)) {
        step(server);
        step(client);
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 60}, NULL); /* where a game would draw */
    }
    mw_destroy(client);
    mw_destroy(server);
    return taken == COINS ? 0 : 1;
}
