/* Calls into a VM from outside it. Arguments and results are copied, as plain values. */
#pragma once

#include "script/script.h"

/* Calls an entry, and replaces the contents of `out` with its results, or with its error's message.
 * `arguments` must be well formed, and may lie in `out`. */
mw_error_code mw_script_call(mw_instance *instance, const char *entry, mw_bytes arguments, mw_buf *out);
