/* moonwire.h as a game uses it, through the shared library. */
#include <math.h>
#include <string.h>

#include "game.h"

/* (entity, nil, text) */
static mw_result inspect(void *node, const mw_value *arguments, mw_value **result) {
    assert_int_equal(mw_count(arguments), 3);
    if (!mw_at(arguments, 0)) {
        *result = mw_copy(mw_at(arguments, 2));
        return MW_FAILED;
    }
    FAILS(node, mw_emit(node, "nested", NULL), MW_BUSY, "may only read");
    assert_null(mw_poll(node));
    return mw_read(node, mw_to_id(mw_at(arguments, 0)), "at", result);
}

static int start(void **state) {
    (void)state;
    server = mw_create();
    client = mw_create();
    OK(mw_register(client, "inspect", inspect, client));
    OK(mw_watch(client, "Crate"));
    OK(mw_serve(server, mw_put(with("mods", mw_new_string("spec/unit/mods")), "budget", mw_new_int(1000)), NULL));
    OK(mw_join(client, mw_put(with("name", mw_new_string("Ada")), "budget", mw_new_int(1000)), NULL));
    FAILS(client, mw_request(client, "push", NULL, NULL), MW_FAILED, "ready");
    OK(mw_host(server, client));
    return 0;
}

static uint64_t join(void) {
    uint64_t crate = mw_to_id(mw_get(await(client, "spawn"), "entity"));
    await(client, "ready");
    return crate;
}

static void eval(const char *code) {
    char line[200] = "eval yard ";
    OK(mw_ctl(server, strncat(line, code, sizeof line - strlen(line) - 1), NULL));
}

static void builds_and_reads_values(void **state) {
    (void)state;
    mw_value *list = mw_append(mw_append(mw_new_table(), mw_new_float(-2.5)), mw_new_bytes("a\0b", 3));
    mw_value *table =
        mw_put(mw_put(mw_put(with("n", mw_new_int(1)), "list", list), "n", mw_new_int(INT64_MIN)), "no", NULL);
    mw_value *copy = mw_copy(table);
    mw_free(table);
    size_t size;
    assert_true(mw_to_int(mw_get(copy, "n")) == INT64_MIN && mw_key_at(copy, 1) && !mw_key_at(copy, 2));
    assert_true(mw_to_int(mw_at(mw_get(copy, "list"), 0)) == -2 && !mw_at(mw_get(copy, "list"), 2));
    assert_memory_equal(mw_to_string(mw_at(mw_get(copy, "list"), 1), &size), "a\0b", 4);
    assert_int_equal(size, 3);
    assert_string_equal(text_of(mw_get(mw_get(copy, "n"), "deeper"), "still"), "");
    mw_free(copy);
}

static void refuses_what_makes_no_sense(void **state) {
    (void)state;
    uint64_t crate = join(), token = 7;
    mw_value *deep = mw_new_table();
    for (int i = 0; i < 40; i++) deep = with("in", deep);
    FAILS(client, mw_emit(client, "x", deep), MW_MALFORMED, "32 levels");
    FAILS(client, mw_emit(client, "x", with("a", mw_put(mw_new_int(1), "b", mw_new_int(2)))), MW_MALFORMED, "no table");
    FAILS(client, mw_request(client, "push", with("crate", mw_new_entity(0)), &token), MW_MALFORMED, "id of 0");
    assert_int_equal(token, 0);
    FAILS(client, mw_request(client, "psuh", NULL, NULL), MW_FAILED, "did you mean \"push\"");
    FAILS(client, mw_request(client, "push", with("crate", mw_new_int(1)), NULL), MW_FAILED, "push.crate: expected");
    FAILS(client, mw_input(client, "push", NULL), MW_FAILED, "declared as request");
    FAILS(client, mw_request(client, NULL, NULL, NULL), MW_FAILED, "NULL");
    FAILS(client, mw_read(client, crate, "mas", NULL), MW_FAILED, "did you mean \"mass\"");
    FAILS(client, mw_read(client, 999, NULL, NULL), MW_NOT_FOUND, "#999");
    FAILS(client, mw_watch(client, "Create"), MW_FAILED, "did you mean \"Crate\"");
    FAILS(client, mw_act(client, 99, 1, NULL, NULL), MW_NOT_FOUND, "no such action");
    FAILS(client, mw_emit(client, "game.poke", NULL), MW_FAILED, "leave the");
    FAILS(server, mw_reload(server, "--dry-run"), MW_FAILED, "no mod");
    FAILS(client, mw_reload(client, NULL), MW_FAILED, "only works on a server");
    FAILS(server, mw_screen(server, NULL), MW_FAILED, "only works on a client");
    FAILS(server, mw_reload(server, "nope"), MW_FAILED, "no mod \"nope\"");
    FAILS(client, mw_pair(server, client, 0), MW_FAILED, "never been connected");
    FAILS(NULL, mw_emit(NULL, "x", mw_new_table()), MW_MALFORMED, "NULL");

    mw_node *other = mw_create();
    FAILS(other, mw_say(other, "hi"), MW_FAILED, "no role yet");
    FAILS(other, mw_serve(other, with("tik", mw_new_int(1)), NULL), MW_FAILED, "did you mean \"tick\"");
    FAILS(other, mw_join(other, with("secret", mw_new_string("abc")), NULL), MW_FAILED, "64 hex digits");
    FAILS(other, mw_serve(other, with("mods", mw_new_string("nowhere")), NULL), MW_FAILED, "nowhere");
    FAILS(other, mw_join(other, NULL, NULL), MW_FAILED, "create another");
    mw_destroy(other);
}

static void answers_requests_and_holds_and_takes_inputs(void **state) {
    (void)state;
    uint64_t crate = join(), first, second;
    OK(mw_request(client, "yard.push", with("crate", mw_new_entity(crate)), &first));
    OK(mw_hold(client, "lean", NULL, 1, &second));
    assert_string_equal(mw_to_string(mw_at(mw_get(await(client, "change"), "changed"), 0), NULL), "mass");
    const mw_value *answer = await(client, "answer");
    assert_int_equal(mw_to_int(mw_get(answer, "token")), first);
    assert_int_equal(mw_to_int(mw_get(mw_get(answer, "reply"), "mass")), 11);
    answer = await(client, "answer");
    assert_int_equal(mw_to_int(mw_get(answer, "token")), second);
    assert_string_equal(text_of(mw_get(answer, "denial"), "text"), "Not now.");

    OK(mw_input(client, "aim", with("x", mw_new_float(0.5))));
    assert_true(mw_to_float(mw_get(mw_get(mw_get(await(client, "change"), "fields"), "at"), "x")) == 0.5);
    OK(mw_stop(server, "lunch"));
    assert_says(text_of(await(client, "closed"), "text"), "lunch");
    OK(mw_request(client, "push", with("crate", mw_new_entity(crate)), NULL));
    assert_string_equal(text_of(mw_get(await(client, "answer"), "denial"), "reason"), "offline");
    assert_false(mw_is_connected(client));
}

static void binds_both_ways_and_merges_what_was_not_polled(void **state) {
    (void)state;
    uint64_t crate = join(), found;
    int64_t number;
    FAILS(client, mw_local_id(client, crate, &number), MW_NOT_FOUND, "not bound");
    OK(mw_bind(client, crate, 9));
    OK(mw_unbind(client, crate));
    FAILS(client, mw_bound(client, "Crate", 9, &found), MW_NOT_FOUND, "9");
    OK(mw_bind(client, crate, -5));
    OK(mw_bound(client, "Crate", -5, &found));
    OK(mw_local_id(client, crate, &number));
    assert_true(found == crate && number == -5);
    FAILS(server, mw_bound(server, "Crate", -5, &found), MW_NOT_FOUND, "-5");

    const char *const changes[] = {"mw.entity'Crate':spawn({},'b')", "mw.entity'Crate':get'b':despawn()",
                                   "mw.entity'Crate':get'a':despawn()", "mw.entity'Crate':spawn({},'c')",
                                   "mw.entity'Crate':get'c'.mass=3"};
    for (size_t i = 0; i < 5; i++, step(3)) eval(changes[i]);
    mw_value *gone = mw_poll(client), *born = mw_poll(client);
    assert_string_equal(text_of(gone, "type"), "despawn");
    assert_int_equal(mw_to_int(mw_get(gone, "local_id")), -5);
    assert_string_equal(text_of(born, "key"), "c");
    assert_int_equal(mw_to_int(mw_get(mw_get(born, "fields"), "mass")), 3);
    assert_null(mw_poll(client));
    OK(mw_find(client, "Crate", mw_new_string("c"), &found));
    assert_int_equal(found, mw_to_id(mw_get(born, "entity")));
    mw_free(gone);
    mw_free(born);
}

static void reads_fields_as_a_mod_would(void **state) {
    (void)state;
    uint64_t crate = join(), shelf;
    mw_value *value;
    eval("mw.entity'Shelf':spawn({kind='steel',label={n=1},top=mw.entity'Crate':get'a',stock={mw.entity'Crate':get'a'}}"
         ",5)");
    step(3);
    OK(mw_find(client, "yard.Shelf", mw_new_float(5), &shelf));
    OK(mw_read(client, shelf, NULL, &value));
    assert_int_equal(mw_to_id(mw_get(value, "top")), crate);
    assert_string_equal(text_of(value, "kind"), "steel");
    assert_int_equal(mw_to_int(mw_get(mw_get(value, "label"), "n")), 1);
    assert_null(mw_get(value, "price"));
    assert_null(mw_key_at(value, 4));
    mw_free(value);
    OK(mw_read(server, shelf, "price", &value));
    assert_int_equal(mw_to_int(value), 7);
    mw_free(value);
    OK(mw_read(client, shelf, "key", &value));
    assert_int_equal(mw_to_int(value), 5);
    mw_free(value);

    eval("mw.entity'Crate':get'a':despawn()");
    step(3);
    OK(mw_read(client, shelf, NULL, &value));
    assert_null(mw_get(value, "top"));
    assert_int_equal(mw_to_id(mw_at(mw_get(value, "stock"), 0)), crate);
    mw_free(value);
    OK(mw_entities(client, "Shelf", &value));
    assert_true(mw_count(value) == 1 && mw_to_id(mw_at(value, 0)) == shelf);
    mw_free(value);

    FAILS(client, mw_read(client, crate, "mass", &value), MW_NOT_FOUND, "no entity");
    FAILS(client, mw_read(client, shelf, "despawn", NULL), MW_FAILED, "is no field");
    FAILS(client, mw_find(client, "Shelf", mw_new_string("5"), &shelf), MW_NOT_FOUND, "no Shelf has the key \"5\"");
    FAILS(client, mw_find(client, "Shelf", mw_new_float(5.5), NULL), MW_FAILED, "a string or an integer, not number");
    FAILS(client, mw_find(client, "Shelf", NULL, NULL), MW_FAILED, "not nil");
    FAILS(client, mw_entities(client, "Shelv", &value), MW_FAILED, "did you mean \"Shelf\"");
    FAILS(client, mw_entities(client, NULL, NULL), MW_FAILED, "NULL");
    FAILS(NULL, mw_read(NULL, 1, NULL, NULL), MW_MALFORMED, "NULL");
    assert_true(!value && !shelf);
    OK(mw_ctl(server, "unload yard", NULL));
    FAILS(server, mw_entities(server, "Shelf", NULL), MW_FAILED, "no mod running");
}

static void lets_mods_and_the_game_call_each_other_across_a_reload(void **state) {
    (void)state;
    uint64_t crate = join();
    OK(mw_reload(server, "yard"));
    OK(mw_emit(client, "poke", with("crate", mw_new_entity(crate))));
    assert_string_equal(text_of(await(client, "print"), "text"), "2.0\tnil");
    OK(mw_emit(client, "poke", with("crate", mw_new_entity(crate)))); /* while an event waits to be polled */
    assert_string_equal(text_of(await(client, "print"), "text"), "false\tmw.game.inspect failed: too heavy");

    mw_value *screen;
    OK(mw_screen(client, &screen));
    const mw_value *panel = mw_at(mw_get(screen, "panels"), 0);
    const mw_value *row = mw_at(mw_get(mw_at(mw_get(panel, "widgets"), 0), "rows"), 0);
    assert_string_equal(text_of(row, "text"), "push");
    OK(mw_act(client, mw_to_int(mw_get(panel, "slot")), mw_to_int(mw_get(row, "on_click")), NULL, NULL));
    mw_free(screen);
    assert_string_equal(text_of(await(client, "toast"), "text"), "11");
}

static void takes_text_keys_and_the_pointer(void **state) {
    (void)state;
    join();
    mw_value *screen;
    OK(mw_screen(client, &screen));
    const mw_value *panel = mw_at(mw_get(screen, "panels"), 1), *field = mw_at(mw_get(panel, "widgets"), 0);
    int64_t slot = mw_to_int(mw_get(panel, "slot")), action = mw_to_int(mw_get(field, "on_submit"));
    assert_string_equal(text_of(field, "kind"), "input");
    mw_free(screen);

    OK(mw_key(client, "W", 1));
    OK(mw_pointer(client, slot, "Plan", 1.5, 2, 1));
    OK(mw_submit(client, slot, action, "Zoë"));
    assert_string_equal(text_of(await(client, "toast"), "text"), "Zoë true 1.5,2,true");
    OK(mw_key(client, NULL, 0));
    OK(mw_pointer(client, 0, NULL, 0, 0, 0));
    OK(mw_submit(client, slot, action, ""));
    assert_string_equal(text_of(await(client, "toast"), "text"), " false nil");

    FAILS(client, mw_submit(client, slot, action, "Zoës"), MW_FAILED, "at most 4 bytes");
    FAILS(client, mw_submit(client, slot, action, NULL), MW_FAILED, "NULL");
    FAILS(client, mw_submit(client, slot, 99, "a"), MW_NOT_FOUND, "no such action");
    FAILS(client, mw_key(client, "shift", 1), MW_FAILED, "one character");
    FAILS(client, mw_pointer(client, slot, "Plan", NAN, 0, 0), MW_FAILED, "finite");
    FAILS(server, mw_key(server, "w", 1), MW_FAILED, "only works on a client");
}

/* (entity) */
static mw_result weigh(void *mass, const mw_value *arguments, mw_value **result) {
    (void)result;
    mw_value *value;
    OK(mw_entities(server, "Crate", NULL));
    OK(mw_read(server, mw_to_id(mw_at(arguments, 0)), "mass", &value));
    *(int64_t *)mass += mw_to_int(value);
    mw_free(value);
    return MW_OK;
}

static void lets_a_function_read_what_its_caller_can(void **state) {
    (void)state;
    int64_t mass = 0;
    OK(mw_ctl(server, "unload yard", NULL));
    OK(mw_register(server, "weigh", weigh, &mass));
    OK(mw_ctl(server, "load yard", NULL));
    assert_int_equal(mass, 10);
    eval("mw.entity'Crate':get'a':despawn()");
    assert_int_equal(mass, 20);
}

static void tells_the_room_of_an_entity_and_of_a_player(void **state) {
    (void)state;
    uint64_t crate = join(), shelf;
    mw_value *value;
    OK(mw_read(client, crate, "room", &value));
    assert_null(value);
    eval("local s=mw.entity'Shelf':spawn({},5) mw.place(mw.players()[1],s) mw.place(mw.entity'Crate':get'a',s)");
    step(3);
    OK(mw_find(client, "Shelf", mw_new_int(5), &shelf));
    mw_node *sides[] = {client, server};
    for (size_t i = 0; i < 2; i++) {
        OK(mw_read(sides[i], crate, "room", &value));
        assert_int_equal(mw_to_id(value), shelf);
        mw_free(value);
        OK(mw_players(sides[i], &value));
        assert_int_equal(mw_to_id(mw_get(mw_at(value, 0), "room")), shelf);
        mw_free(value);
        FAILS(sides[i], mw_watch(sides[i], "$visitors"), MW_FAILED, "declares the entity type");
        FAILS(sides[i], mw_entities(sides[i], "yard.$residents", &value), MW_FAILED, "declares the entity type");
    }
}

static void joins_by_an_invite_and_lists_the_players(void **state) {
    (void)state;
    server = mw_create();
    client = mw_create();
    mw_value *answer, *options = mw_put(with("mods", mw_new_string("spec/unit/mods")), "budget", mw_new_int(1000));
    mw_put(mw_put(options, "listen", mw_new_string("127.0.0.1:0")), "password", mw_new_string("sesame"));
    OK(mw_serve(server, options, NULL));
    OK(mw_ctl(server, "invite", &answer));
    options = mw_put(with("name", mw_new_string("Ben")), "scripts", mw_new_bool(false));
    OK(mw_join(client, mw_put(options, "address", mw_copy(mw_get(answer, "invite"))), NULL));
    mw_free(answer);
    assert_true(mw_is_connected(client)); /* before the first update, so that a game can loop on it */
    await(client, "ready");
    OK(mw_players(client, &answer));
    assert_int_equal(mw_count(answer), 1);
    assert_string_equal(text_of(mw_at(answer, 0), "name"), "Ben");
    mw_free(answer);
}

/* Ada speaks a square wave for half a second. Returns the loudest sample that the listener hears meanwhile. */
static int speak_to(mw_node *listener) {
    int16_t spoken[MW_VOICE_RATE / 30], heard[MW_VOICE_RATE / 30];
    const size_t count = sizeof spoken / sizeof *spoken;
    int loudest = 0;
    for (size_t i = 0; i < count; i++) spoken[i] = i % 160 < 80 ? 8000 : -8000;
    for (int tick = 0; tick < 30; tick++) {
        OK(tick < 15 ? mw_speak(client, spoken, count, 0.01) : mw_stop_speaking(client));
        step(1);
        mw_update(listener, now_ns);
        OK(mw_hear(listener, heard, count));
        for (size_t i = 0; i < count; i++) loudest = heard[i] > loudest ? heard[i] : loudest;
    }
    return loudest;
}

TEST(takes_and_gives_sound) {
    join();
    mw_node *ben = mw_create();
    int16_t sample = 1;
    FAILS(ben, mw_hear(ben, &sample, 1), MW_FAILED, "only works on a client");
    assert_int_equal(sample, 0);
    FAILS(server, mw_speak(server, &sample, 1, 0), MW_FAILED, "only works on a client");
    FAILS(client, mw_speak(client, NULL, 1, 0), MW_MALFORMED, "NULL");
    FAILS(client, mw_speak(client, &sample, 1, 2), MW_FAILED, "from 0 to 1");
    OK(mw_join(ben, mw_put(with("name", mw_new_string("Ben")), "scripts", mw_new_bool(false)), NULL));
    OK(mw_pair(server, ben, 0));
    for (int tick = 0; tick < 30; tick++, step(1)) mw_update(ben, now_ns);

    assert_in_range(speak_to(ben), 4000, 20000);
    const mw_value *event = await(ben, "speaking");
    uint64_t ada = mw_to_id(mw_get(event, "player"));
    assert_string_equal(text_of(event, "name"), "Ada");
    assert_true(mw_to_bool(mw_get(event, "speaking")));
    assert_false(mw_to_bool(mw_get(await(ben, "speaking"), "speaking")));

    FAILS(ben, mw_mute(ben, 99, true), MW_NOT_FOUND, "no player #99");
    OK(mw_mute(ben, ada, true));
    assert_int_equal(speak_to(ben), 0);
    mw_value *players;
    OK(mw_players(ben, &players));
    assert_true(mw_to_bool(mw_get(mw_at(players, 0), "muted")));
    mw_free(players);
    mw_destroy(ben);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_and_reads_values),
        cmocka_unit_test_setup_teardown(refuses_what_makes_no_sense, start, stop),
        cmocka_unit_test_setup_teardown(answers_requests_and_holds_and_takes_inputs, start, stop),
        cmocka_unit_test_setup_teardown(binds_both_ways_and_merges_what_was_not_polled, start, stop),
        cmocka_unit_test_setup_teardown(reads_fields_as_a_mod_would, start, stop),
        cmocka_unit_test_setup_teardown(lets_mods_and_the_game_call_each_other_across_a_reload, start, stop),
        cmocka_unit_test_setup_teardown(takes_text_keys_and_the_pointer, start, stop),
        cmocka_unit_test_setup_teardown(lets_a_function_read_what_its_caller_can, start, stop),
        cmocka_unit_test_setup_teardown(takes_and_gives_sound, start, stop),
        cmocka_unit_test_setup_teardown(tells_the_room_of_an_entity_and_of_a_player, start, stop),
        cmocka_unit_test_teardown(joins_by_an_invite_and_lists_the_players, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
