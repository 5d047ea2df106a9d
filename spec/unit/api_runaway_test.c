/* A game that supplies no watchdog: its scripts run without a hook, and are still stopped. */
#include <locale.h>
#include <stdio.h>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "game.h"

static int start(void **state) {
    (void)state;
    server = mw_create();
    OK(mw_serve(server, mw_put(with("mods", mw_new_string("spec/unit/mods")), "budget", mw_new_int(100)), NULL));
    return 0;
}

TEST(stops_every_kind_of_endless_loop) {
    static const char *const loops[] = {
        "while true do end",
        "for _ = 1, math.maxinteger do end",
        "for _ in math.abs, 1 do end",
        "::again:: goto again",
        "repeat local a = 1 until a == 2",
        "local function f() return f() end f()",
        "local function f(...) return f(...) end f()",
        "while true do pcall(function() while true do end end) end",
        "coroutine.wrap(function() while true do end end)()",
        "string.find(('a'):rep(50), ('a*'):rep(20) .. 'b')",
    };
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        char line[200];
        (void)snprintf(line, sizeof line, "eval yard %s", loops[i]);
        FAILS(server, mw_ctl(server, line, NULL), MW_FAILED, "ran over its time budget");
    }
}

/* A Windows program has 1 MiB of stack unless it asks for more, and this one does not. */
TEST(survives_the_deepest_recursion_through_c) {
    const char *line = "eval yard local function f() return (('a'):gsub('a', f)) end f()";
    FAILS(server, mw_ctl(server, line, NULL), MW_FAILED, "stack overflow");
}

#ifdef _WIN32
TEST(writes_numbers_alike_in_any_locale_and_leaves_the_games_own) {
    char text[8];
    mw_value *answer;
    assert_non_null(setlocale(LC_ALL, "de-DE"));
    OK(mw_ctl(server, "eval yard ('%.1f'):format(tonumber '0.5') .. ' ' .. 1.5", &answer));
    assert_says(text_of(answer, "text"), "0.5 1.5");
    mw_free(answer);
    (void)snprintf(text, sizeof text, "%.1f", 0.5);
    assert_string_equal(text, "0,5");
    (void)setlocale(LC_ALL, "C");
}
#else
TEST(still_stops_them_after_a_fork) {
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(mw_ctl(server, "eval yard while true do end", NULL) != MW_FAILED);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stops_every_kind_of_endless_loop),
        cmocka_unit_test(survives_the_deepest_recursion_through_c),
#ifdef _WIN32
        cmocka_unit_test(writes_numbers_alike_in_any_locale_and_leaves_the_games_own),
#else
        cmocka_unit_test(still_stops_them_after_a_fork),
#endif
    };
    return cmocka_run_group_tests(tests, start, stop);
}
