#include "base/bucket.h"

#include "base/limits.h"

bool mw_bucket_take_backlog(mw_bucket *bucket, double amount, uint64_t now_ns, double rate_per_s, double burst,
                            double backlog_s) {
    double spent = bucket->spent - (double)(now_ns - bucket->at_ns) / MW_NS_PER_S * rate_per_s;
    double least = -backlog_s * rate_per_s;
    bucket->spent = spent > least ? spent : least;
    bucket->at_ns = now_ns;
    if (bucket->spent + amount > burst + 1e-9) return false;
    bucket->spent += amount;
    return true;
}

bool mw_bucket_take(mw_bucket *bucket, double amount, uint64_t now_ns, double rate_per_s, double burst) {
    return mw_bucket_take_backlog(bucket, amount, now_ns, rate_per_s, burst, 0);
}
