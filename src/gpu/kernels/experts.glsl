/* The ids of a matmul-id. A kernel cannot return an error, so a column whose id is out of range
 * reads the first expert, and gives NaN. */

FUNCTION uint id_at(place column) {
    return has(SW_AT_IDS)
               ? load_bytes(SW_AT_IDS, column.track[SW_AT_IDS], 4, choice(SW_ALIGNED) != 0)
               : 0;
}

/* Counted from this launch's first. It is another launch's unless it is below SW_OWN_EXPERTS. */
FUNCTION uint expert_of(uint id) {
    return (id < PARAMETER(SW_EXPERTS) ? id : 0) - PARAMETER(SW_FIRST_EXPERT);
}

FUNCTION place with_expert(place p, uint expert) {
    p.track[SW_AT_W] += expert * PARAMETER(SW_EXPERT_STEP);
    return p;
}

FUNCTION uint unless_id_is_bad(uint id, uint sum) {
    return !has(SW_AT_IDS) || id < PARAMETER(SW_EXPERTS) ? sum : 0x7fc00000;
}
