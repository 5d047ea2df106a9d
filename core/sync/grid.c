#include "sync/grid.h"

#include <math.h>
#include <stdlib.h>

/* Three coordinates share a key. Whatever lies further out falls into the outermost cubes. */
#define AXIS_BITS 21
#define AXIS_REACH ((1 << (AXIS_BITS - 1)) - 1)

static uint64_t step_of(const mw_grid *grid, double coordinate) {
    return (uint64_t)(fmin(fmax(floor(coordinate / grid->side), -AXIS_REACH), AXIS_REACH) + AXIS_REACH + 1);
}

static uint64_t key_of(uint64_t x, uint64_t y, uint64_t z) {
    return (x << AXIS_BITS | y) << AXIS_BITS | z;
}

static void drop_if_empty(mw_grid *grid, mw_cube *cube) {
    if (cube->occupants.count) return;
    mw_map_remove(&grid->cubes, cube->key);
    free(cube->occupants.items);
    free(cube);
}

void mw_grid_remove(mw_grid *grid, mw_entity *entity) {
    mw_cube *cube = entity->cube;
    if (!cube) return;
    mw_occupant last = cube->occupants.items[--cube->occupants.count];
    cube->occupants.items[entity->place_in_cube] = last;
    last.entity->place_in_cube = entity->place_in_cube;
    entity->cube = NULL;
    drop_if_empty(grid, cube);
}

static bool enter(mw_grid *grid, mw_entity *entity, uint64_t key) {
    mw_cube *cube = mw_map_get(&grid->cubes, key);
    if (!cube) cube = calloc(1, sizeof *cube);
    if (!cube) return false;
    cube->key = key;
    if (!mw_map_put(&grid->cubes, key, cube) || !MW_PUSH(cube->occupants, ((mw_occupant){entity}))) {
        drop_if_empty(grid, cube);
        return false;
    }
    entity->cube = cube;
    entity->place_in_cube = (uint32_t)cube->occupants.count - 1;
    return true;
}

bool mw_grid_place(mw_grid *grid, mw_entity *entity, mw_point at) {
    uint64_t key = key_of(step_of(grid, at.x), step_of(grid, at.y), step_of(grid, at.z));
    if (entity->cube && entity->cube->key != key) mw_grid_remove(grid, entity);
    if (!entity->cube && !enter(grid, entity, key)) return false;
    entity->cube->occupants.items[entity->place_in_cube].at = at;
    entity->cube->stirred = grid->round;
    return true;
}

void mw_grid_clear(mw_grid *grid) {
    size_t cursor = 0;
    for (mw_cube *cube; (cube = mw_map_next(&grid->cubes, &cursor));) {
        for (size_t i = 0; i < cube->occupants.count; i++) cube->occupants.items[i].entity->cube = NULL;
        free(cube->occupants.items);
        free(cube);
    }
    mw_map_free(&grid->cubes);
}

typedef struct {
    mw_point centre;
    double radius;
    uint64_t since;
    mw_grid_fn *visit;
    void *context;
} query;

static void search(const query *work, const mw_cube *cube) {
    if (!cube || cube->stirred < work->since) return;
    for (size_t i = 0; i < cube->occupants.count; i++) {
        const mw_occupant *occupant = &cube->occupants.items[i];
        if (mw_within(occupant->at, work->centre, work->radius)) work->visit(work->context, occupant->entity);
    }
}

void mw_grid_query(const mw_grid *grid, mw_point centre, double radius, bool stirred_only, mw_grid_fn *visit,
                   void *context) {
    query work = {centre, radius, stirred_only ? grid->round : 0, visit, context};
    uint64_t x0 = step_of(grid, centre.x - radius), x1 = step_of(grid, centre.x + radius);
    uint64_t y0 = step_of(grid, centre.y - radius), y1 = step_of(grid, centre.y + radius);
    uint64_t z0 = step_of(grid, centre.z - radius), z1 = step_of(grid, centre.z + radius);
    if ((x1 - x0 + 1) * (y1 - y0 + 1) * (z1 - z0 + 1) > grid->cubes.count) {
        size_t cursor = 0;
        for (const mw_cube *cube; (cube = mw_map_next(&grid->cubes, &cursor));) search(&work, cube);
        return;
    }
    for (uint64_t x = x0; x <= x1; x++) {
        for (uint64_t y = y0; y <= y1; y++) {
            for (uint64_t z = z0; z <= z1; z++) search(&work, mw_map_get(&grid->cubes, key_of(x, y, z)));
        }
    }
}
