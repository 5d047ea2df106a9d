/* A token bucket. A zeroed one is full. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double spent;
    uint64_t at_ns;
} mw_bucket;

bool mw_bucket_take(mw_bucket *bucket, double amount, uint64_t now_ns, double rate_per_s, double burst);
/* The same, but the bucket also holds `backlog_s` worth of tokens above its burst. After a stall of that length, all
 * that was sent at the rate meanwhile comes at once. */
bool mw_bucket_take_backlog(mw_bucket *bucket, double amount, uint64_t now_ns, double rate_per_s, double burst,
                            double backlog_s);
