#include "script/cells.h"

mw_bytes mw_encode_cell(lua_State *L, int index, const mw_table *table, uint32_t field, const char *preamble) {
    const mw_field *declared = &table->layout->fields[field];
    mw_encoder encoder = mw_scratch_encoder(L);
    encoder.lenient = true;
    encoder.limit = mw_cell_limit(declared);
    encoder.preamble = preamble;
    mw_path path = MW_FIELD_PATH(table, declared);
    mw_encode_typed(&encoder, index, declared->type, declared->clamp, &path);
    return mw_buf_bytes(encoder.out);
}

bool mw_cell_is_allowed(const mw_world *world, const mw_entity *entity, uint32_t field, mw_bytes value) {
    if (field != MW_FIELD_PARENT || !value.size) return true;
    uint64_t id = mw_read_uint(&(mw_reader){value.data, value.size}, UINT64_MAX);
    const mw_entity *parent = id ? mw_map_get(&world->entities, id) : NULL;
    return !parent || parent == entity->parent || mw_journal_may_adopt(world, parent, entity);
}
