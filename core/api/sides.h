/* Which sides a node can take. This is the only file that differs in the client-only library. */
#pragma once

#include "script/script.h"

/* Fills in the script's `sides`. False means out of memory. */
bool mw_create_sides(mw_script *script);
