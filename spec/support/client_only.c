/* client_only ADDRESS joins a server with libmoonwire-client, and prints what the first of its mods' scripts prints. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "moonwire.h"

int main(int argc, char **argv) {
    mw_node *node = mw_create();
    if (argc < 2 || mw_serve(node, mw_new_table(), NULL) != MW_FAILED) return 1;
    puts(mw_error(node));
    if (mw_join(node, mw_put(mw_new_table(), "address", mw_new_string(argv[1])), NULL) != MW_OK) return 1;
    int status = 1;
    for (uint64_t ms = 1; status && ms < 20000; ms++) {
        mw_update(node, ms * 1000000);
        for (mw_value *event; (event = mw_poll(node)); mw_free(event)) {
            const char *type = mw_to_string(mw_get(event, "type"), NULL);
            printf("%s: %s\n", type, mw_to_string(mw_get(event, "text"), NULL));
            if (strcmp(type, "print") == 0) status = 0;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    mw_destroy(node);
    return status;
}
