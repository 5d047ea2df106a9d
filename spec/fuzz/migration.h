/* The targets of host migration. They need several nodes on a simulated network, which migration/init.lua runs. */
#pragma once

#include "api/node.h"

/* Records a session, and writes the target's seeds. */
void fuzz_migration_begin(const char *target);
void fuzz_migration(mw_bytes bytes);
