/* Reads the world as one player was drawing it. Nothing is moved: a rewind is only another way to read a field. */
#pragma once

#include "world/world.h"

typedef struct {
    uint32_t player;   /* whose entities stay in the present; 0 while nothing is rewound */
    double drawn_s;    /* the time that the player's smoothing had reached, before each field's own periods */
    double earliest_s; /* nothing is read from before this */
    bool is_smoothed;  /* if not, the player was drawing the last samples as they came */
    /* On a server: whether the player is predicting the entity, which then stays in the present too. */
    bool (*is_predicted)(const void *context, uint32_t player, const mw_entity *entity);
    const void *context;
} mw_rewind;

/* A field's encoded value during the rewind, which may lie in `scratch`. Only a stream field with a track can differ
 * from the present. */
mw_bytes mw_rewound_field(const mw_world *world, const mw_rewind *rewind, const mw_entity *entity, uint32_t field,
                          mw_buf *scratch);
