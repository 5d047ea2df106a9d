/* mw_read_rows: many entities' fields as plain numbers, for a game's every frame. */
#include <math.h>
#include <string.h>

#include "api/entities.h"
#include "api/game.h"
#include "client/state.h"

#define MAX_COLUMNS 32

typedef struct {
    uint32_t fields[MAX_COLUMNS];
    size_t count, width;
} columns;

static uint32_t width_of(const mw_type *type) {
    return type->kind == MW_BOOL || type->kind == MW_ENUM || mw_type_is_ref(type) ? 1 : mw_type_axes(type);
}

static mw_result find_columns(mw_node *node, const mw_type *layout, const char *names, columns *found) {
    for (int size; *(names += strspn(names, " ")); names += size) {
        size = (int)strcspn(names, " ");
        int field = mw_type_find(layout, (mw_bytes){(const uint8_t *)names, (size_t)size});
        if (field < 0) return mw_fail(node, MW_FAILED, "%s has no field \"%.*s\"", layout->name, size, names);
        uint32_t width = width_of(layout->fields[field].type);
        if (!width) return mw_fail(node, MW_FAILED, "\"%.*s\" is not made of numbers; use mw_read", size, names);
        if (found->count == MAX_COLUMNS) return mw_fail(node, MW_FAILED, "a row has at most %d fields", MAX_COLUMNS);
        found->fields[found->count++] = (uint32_t)field;
        found->width += width;
    }
    return MW_OK;
}

/* Reads a bool, an enum or a reference. False if it is nil, as a reference to what is not here is. */
static bool read_whole(const mw_state *state, const mw_type *type, mw_bytes value, double *number) {
    mw_reader reader = mw_reader_of(value);
    if (mw_type_is_ref(type)) {
        mw_ref ref = mw_type_read_ref(type, &reader);
        *number = (double)ref.id;
        return ref.id && (type->is_room || mw_ref_exists(state, ref));
    }
    if (mw_type_has_nil_byte(type) && !mw_read_uint(&reader, 1)) return false;
    *number = (double)mw_read_uint(&reader, UINT64_MAX);
    return true;
}

static bool read_numbers(mw_core *core, const mw_entity *entity, uint32_t field, bool smooth, mw_numbers *numbers) {
    const mw_type *layout = entity->table->layout, *type = layout->fields[field].type;
    if (!mw_world_holds(&core->state.world, layout, field)) return false;
    if (!mw_type_axes(type)) return read_whole(&core->state, type, mw_entity_field(entity, field), numbers->axes);
    if (smooth && mw_smoothing_draw(&mw_client_of(&core->script)->smoothing, entity, field, numbers)) return true;
    return mw_numbers_read(type, mw_entity_field(entity, field), numbers);
}

static void fill_row(mw_core *core, const mw_entity *entity, const columns *wanted, bool smooth, double *row) {
    for (size_t i = 0; i < wanted->count; i++) {
        mw_numbers numbers = {0};
        bool is_present = read_numbers(core, entity, wanted->fields[i], smooth, &numbers);
        uint32_t width = width_of(entity->table->layout->fields[wanted->fields[i]].type);
        for (uint32_t axis = 0; axis < width && axis < 3; axis++) *row++ = is_present ? numbers.axes[axis] : NAN;
    }
}

mw_result mw_read_rows(mw_node *node, const char *type, const char *fields, int smooth, mw_rows *rows) {
    if (!rows) return node ? mw_fail(node, MW_MALFORMED, "the rows are NULL") : MW_MALFORMED;
    const mw_table *table;
    columns wanted = {0};
    rows->count = 0;
    mw_result result = mw_find_table(node, type, &table);
    if (result == MW_OK) result = find_columns(node, table->layout, fields ? fields : "", &wanted);
    if (result != MW_OK) return result;
    if (wanted.width != rows->width)
        return mw_fail(node, MW_FAILED, "those fields make %zu numbers, and not %zu", wanted.width, rows->width);

    bool is_smoothed = smooth && !node->core->state.hub.is_server;
    for (const mw_entity *entity = table->first; entity; entity = entity->next) {
        if (!mw_entity_exists(entity)) continue;
        size_t row = rows->count++;
        if (row >= rows->capacity) continue;
        if (rows->entities) rows->entities[row] = entity->id;
        if (rows->local_ids) rows->local_ids[row] = entity->local_key ? mw_local_id_of(entity) : INT64_MIN;
        if (rows->numbers) fill_row(node->core, entity, &wanted, is_smoothed, rows->numbers + row * rows->width);
    }
    return MW_OK;
}
