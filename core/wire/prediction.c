#include "wire/prediction.h"

#include "base/limits.h"

#define MAX_TIME_MS (1ULL << 52)

void mw_stamp_write(mw_buf *out, mw_stamp stamp) {
    mw_write_uint(out, stamp.sent_ms);
    mw_write_uint(out, (uint64_t)stamp.drawn_ago_ms << 1 | stamp.is_smoothed);
    mw_write_raw(out, stamp.spawns);
}

void mw_stamp_write_spawn(mw_buf *out, mw_stamp_spawn spawn) {
    mw_write_uint(out, spawn.table);
    mw_write_uint(out, spawn.id);
}

mw_stamp_spawn mw_stamp_read_spawn(mw_reader *reader) {
    uint32_t table = (uint32_t)mw_read_uint(reader, MW_MAX_TABLES);
    return (mw_stamp_spawn){table, mw_read_uint(reader, INT64_MAX)};
}

bool mw_stamp_read(mw_bytes bytes, mw_stamp *stamp) {
    mw_reader reader = mw_reader_of(bytes);
    uint64_t sent_ms = mw_read_uint(&reader, MAX_TIME_MS), drawn = mw_read_uint(&reader, UINT32_MAX);
    *stamp = (mw_stamp){sent_ms, (uint32_t)(drawn >> 1), drawn & 1, {reader.next, reader.left}};
    for (int i = 0; i < MW_MAX_PROVISIONAL_SPAWNS && reader.left; i++) mw_stamp_read_spawn(&reader);
    return mw_reader_done(&reader);
}

uint64_t mw_stamp_take_id(mw_bytes spawns, uint32_t table, uint32_t *taken) {
    mw_reader reader = mw_reader_of(spawns);
    for (uint32_t bit = 1; reader.left; bit <<= 1) {
        mw_stamp_spawn spawn = mw_stamp_read_spawn(&reader);
        if (spawn.table != table || *taken & bit) continue;
        *taken |= bit;
        return spawn.id;
    }
    return 0;
}

void mw_progress_write(mw_buf *out, mw_progress progress) {
    mw_write_uint(out, progress.received);
    mw_write_uint(out, progress.ran);
    mw_write_uint(out, (uint64_t)progress.spare_ticks << 1 | progress.are_rules_changing);
    mw_write_uint(out, progress.first_reserved_id);
}

mw_progress mw_progress_read(mw_reader *reader) {
    uint64_t received = mw_read_uint(reader, INT64_MAX), ran = mw_read_uint(reader, received);
    uint64_t spare = mw_read_uint(reader, UINT32_MAX), first_id = mw_read_uint(reader, INT64_MAX - MW_RESERVED_IDS);
    return (mw_progress){received, ran, (uint32_t)(spare >> 1), spare & 1, first_id};
}
