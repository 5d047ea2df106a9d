/* Starts and ends a node's VMs, and gives each its C modules. */
#pragma once

#include "script/script.h"

/* Starts the trusted VM. Set the script's `state`, `sides` and `embedder` first. False means out of memory, and the
 * script must be closed even then. */
bool mw_script_open(mw_script *script);
void mw_script_close(mw_script *script);

/* Makes a VM for a slot, without putting it there. After NULL, the script's scratch buffer holds the reason. */
mw_instance *mw_instance_open(mw_script *script, uint32_t slot);
/* NULL is ignored. */
void mw_instance_close(mw_instance *instance);
