/* A spatial hash: entities by position, in cubes of one size that exist only while something is in them.
 *
 * A focus that moves must test every entity near it. Reading each entity would miss the cache, so a cube keeps its own
 * copy of their positions, as floats in groups of four that are tested at once. Only an entity that those cannot
 * decide is read, and tested exactly.
 *
 * Rooms may overlap in space, so each has cubes of its own. Their keys are only hashed apart, and may collide. */
#pragma once

#include "world/world.h"

typedef struct {
    mw_point centre;
    double radius;
} mw_sphere;

static inline double mw_distance_squared(mw_point from, mw_point to) {
    double x = to.x - from.x, y = to.y - from.y, z = to.z - from.z;
    return x * x + y * y + z * z;
}

/* False if a coordinate is not a number. */
static inline bool mw_within(mw_point at, mw_sphere sphere) {
    return mw_distance_squared(sphere.centre, at) <= sphere.radius * sphere.radius;
}

/* What has come into a focus stays in view a little beyond its radius, so that it does not flicker at the edge. */
static inline mw_sphere mw_with_margin(mw_sphere sphere) {
    return (mw_sphere){sphere.centre, sphere.radius * (1 + MW_FOCUS_MARGIN)};
}

#define MW_LANES 4
typedef float mw_lanes __attribute__((vector_size(MW_LANES * sizeof(float))));

/* The positions of four occupants. */
typedef struct {
    mw_lanes x, y, z;
} mw_positions;

/* Four moves. */
typedef struct {
    mw_positions from, to;
    mw_entity *entities[MW_LANES];
} mw_moves;

typedef struct mw_cube {
    uint64_t key;
    MW_VEC(mw_entity *) occupants;
    MW_VEC(mw_positions) positions; /* in the same order; `count` is unused */
    uint64_t round;                 /* the last in which something moved here */
    MW_VEC(mw_moves) moves;         /* those that ended here in that round; `count` is of moves, not of groups */
} mw_cube;

/* Zero it, then set `side`. */
typedef struct {
    mw_map cubes;
    double side;
    uint64_t round;           /* goes up by one in each tick */
    uint64_t low[3], high[3]; /* the range of the cubes' coordinates on each axis */
} mw_grid;

/* Adds or moves an entity. False means out of memory. */
bool mw_grid_place(mw_grid *grid, mw_entity *entity, mw_point at, uint64_t room);
void mw_grid_remove(mw_grid *grid, mw_entity *entity);
/* Empties the grid, and frees its memory. */
void mw_grid_clear(mw_grid *grid);

typedef void mw_grid_fn(void *context, mw_entity *entity, bool inside);

/* For a sphere that was `before` in the last round and is `now`: visits what has come inside, and what is
 * now beyond the margin without having moved itself. With `before` NULL, all that is inside is new.
 * It looks at what is in `room` and what is in none. It may visit an entity twice, and one that is in another room. */
void mw_grid_compare(const mw_grid *grid, const mw_sphere *before, mw_sphere now, uint64_t room, mw_grid_fn *visit,
                     void *context);
