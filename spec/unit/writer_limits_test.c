#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "store/writer.h"
#include "unit.h"

#define FILE_BYTES 4096

/* A file that keeps only its first bytes, and counts the rest. */
typedef struct {
    sqlite3_file base;
    uint8_t bytes[FILE_BYTES];
    size_t written, syncs;
    bool is_full;
} fake_file;

static int fake_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset) {
    fake_file *self = (fake_file *)file;
    errno = self->is_full ? ENOSPC : 0;
    if (self->is_full) return SQLITE_FULL;
    if (offset + size <= FILE_BYTES) memcpy(self->bytes + offset, data, (size_t)size);
    self->written += (size_t)size;
    return SQLITE_OK;
}

static int fake_truncate(sqlite3_file *file, sqlite3_int64 size) {
    memset(((fake_file *)file)->bytes + size, 0, (size_t)(FILE_BYTES - size));
    return SQLITE_OK;
}

static int fake_sync(sqlite3_file *file, int flags) {
    (void)flags;
    ((fake_file *)file)->syncs++;
    return SQLITE_OK;
}

static const sqlite3_io_methods methods = {.xWrite = fake_write, .xTruncate = fake_truncate, .xSync = fake_sync};

static uint32_t draw(uint32_t *seed, uint32_t bound) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % bound;
}

TEST(a_read_sees_every_write_however_far_the_writer_has_got) {
    fake_file file = {{&methods}}, other = {{&methods}};
    uint8_t model[FILE_BYTES] = {0}, data[256];
    mw_writer *writer = mw_writer_create(false, tmpfile());
    for (uint32_t step = 0, seed = 1, end = 0; step < 5000; step++) {
        uint32_t size = 1 + draw(&seed, sizeof data), offset = draw(&seed, FILE_BYTES - sizeof data);
        if (draw(&seed, 2) && end + size <= FILE_BYTES) offset = end;
        end = offset + size;
        memset(data, (int)(step % 255 + 1), size);
        uint32_t choice = draw(&seed, 50);
        if (choice == 0) {
            mw_writer_truncate(writer, &file.base, offset);
            memset(model + offset, 0, FILE_BYTES - offset);
        } else if (choice < 4) {
            mw_writer_work(writer, draw(&seed, 20));
            mw_writer_poll(writer);
        } else {
            mw_writer_write(writer, choice < 10 ? &other.base : &file.base, (mw_bytes){data, size}, offset);
            if (choice >= 10) memcpy(model + offset, data, size);
        }
        offset = draw(&seed, FILE_BYTES - sizeof data);
        memcpy(data, file.bytes + offset, sizeof data);
        mw_writer_overlay(writer, &file.base, data, sizeof data, offset);
        assert_memory_equal(data, model + offset, sizeof data);
    }
    assert_true(mw_writer_drain(writer));
    assert_memory_equal(file.bytes, model, FILE_BYTES);
    mw_writer_destroy(writer);
}

TEST(nothing_is_performed_or_counted_as_synced_after_a_failure) {
    fake_file file = {{&methods}}, full = {{&methods}, .is_full = true};
    mw_writer *writer = mw_writer_create(true, tmpfile());
    for (uint64_t commit = 1; commit <= 3; commit++) {
        mw_writer_write(writer, commit == 2 ? &full.base : &file.base, mw_bytes_of("page"), 0);
        mw_writer_sync(writer, &file.base, 0);
        mw_writer_finish_commit(writer, commit, mw_bytes_of("marker"));
    }
    assert_false(mw_writer_drain(writer));
    mw_writer_status status = mw_writer_poll(writer);
    assert_int_equal(status.synced, 1);
    assert_int_equal(status.failure, SQLITE_FULL);
    assert_int_equal(status.cause, ENOSPC);
    assert_int_equal(file.written, 4);
    assert_int_equal(file.syncs, 1);
    assert_false(mw_writer_sync(writer, &file.base, 0));
    mw_writer_destroy(writer);
}

/* Writes that wait for the disk */
TEST(a_write_waits_for_room_once_64_mib_are_queued) {
    static const uint8_t page[64 * MW_KIB];
    fake_file file = {{&methods}};
    mw_writer *writer = mw_writer_create(false, tmpfile());
    for (size_t count = 1; count <= 1100; count++) {
        assert_true(mw_writer_write(writer, &file.base, (mw_bytes){page, sizeof page}, 0));
        size_t queued = count <= 1024 ? count * sizeof page : 64 * MW_MIB;
        assert_int_equal(mw_writer_poll(writer).queued_bytes, queued);
        assert_int_equal(file.written, count * sizeof page - queued);
    }
    assert_true(mw_writer_poll(writer).waited_ns > 0);
    mw_writer_destroy(writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_sees_every_write_however_far_the_writer_has_got),
        cmocka_unit_test(nothing_is_performed_or_counted_as_synced_after_a_failure),
        cmocka_unit_test(a_write_waits_for_room_once_64_mib_are_queued),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
