/* Entities by position, in cubes of one size that exist only while something is in them. */
#ifndef MW_SYNC_GRID_H
#define MW_SYNC_GRID_H

#include "world/world.h"

typedef struct {
    double x, y, z;
} mw_point;

/* False if either has a coordinate that is not a number. */
static inline bool mw_within(mw_point a, mw_point b, double radius) {
    double x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
    return x * x + y * y + z * z <= radius * radius;
}

typedef struct {
    mw_entity *entity;
    mw_point at;
} mw_occupant;

typedef struct mw_cube {
    uint64_t key;
    uint64_t stirred; /* the grid's `round` when something last moved in it */
    MW_VEC(mw_occupant) occupants;
} mw_cube;

/* Zero it, then set `side`. */
typedef struct {
    mw_map cubes;
    double side;
    uint64_t round;
} mw_grid;

/* Adds or moves an entity. False means out of memory, and leaves it out. */
bool mw_grid_place(mw_grid *grid, mw_entity *entity, mw_point at);
void mw_grid_remove(mw_grid *grid, mw_entity *entity);
/* Empties the grid, and frees its memory. */
void mw_grid_clear(mw_grid *grid);

/* Visits the entities in a sphere; with `stirred_only`, at least those that moved in this round. */
typedef void mw_grid_fn(void *context, mw_entity *entity);
void mw_grid_query(const mw_grid *grid, mw_point centre, double radius, bool stirred_only, mw_grid_fn *visit,
                   void *context);

#endif
