#include "api/sides.h"

#include "client/client.h"
#include "server/server.h"

bool mw_create_sides(mw_script *script) {
#ifndef MW_CLIENT_ONLY
    script->sides[MW_SERVER] = mw_server_create(script);
    if (!script->sides[MW_SERVER]) return false;
#endif
    script->sides[MW_CLIENT] = mw_client_create(script);
    return script->sides[MW_CLIENT] != NULL;
}
