#include "server/recording.h"

void mw_record_spawns(mw_recording *self, uint64_t ticks, const mw_world *world) {
    for (size_t i = 0, seen = 0; self->room && self->recorded_spawns < world->spawns && i < world->changed.count; i++) {
        const mw_entity *entity = world->changed.items[i];
        if (!entity->fresh || ++seen <= self->recorded_spawns) continue;
        self->recorded_spawns = seen;
        if (entity->dead || entity->table->use != MW_ENTITIES) continue;
        if (!mw_recording_begin(self, ticks, MW_ENTRY_SPAWN)) return;
        mw_write_uint(&self->entries, entity->table->id);
        mw_write_uint(&self->entries, entity->id);
        mw_write_blob(&self->entries, mw_cell_bytes(&entity->key));
    }
}
