/* embedder MOD COMMAND serves a mod of ./mods with libmoonwire, and prints the CPU seconds that a ctl command takes. */
#include <stdio.h>
#include <time.h>

#include "moonwire.h"

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    mw_node *node = mw_create();
    mw_value *options = mw_put(mw_new_table(), "load", mw_append(mw_new_table(), mw_new_string(argv[1])));
    mw_result result = mw_serve(node, mw_put(options, "budget", mw_new_int(60000)), NULL);
    clock_t started = clock();
    if (result == MW_OK) result = mw_ctl(node, argv[2], NULL);
    if (result == MW_OK) printf("%f\n", (double)(clock() - started) / CLOCKS_PER_SEC);
    else puts(mw_error(node));
    mw_destroy(node);
    return result != MW_OK;
}
