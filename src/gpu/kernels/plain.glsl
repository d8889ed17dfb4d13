/* The definition, with one thread to an output. */

FUNCTION void run() {
    uint index = workgroup_index() * THREADS + thread_index();
    if (index >= PARAMETER(SW_LAUNCH_COUNT)) return;
    spread s = spread_out(index);
    place at = origin();
    UNROLLED for (uint i = 0; i < SW_TERMS; i++) at = moved(at, i, spread_part(s, i));
    uint id = id_at(at), sum = 0, end = end_of_terms(at);
    if (expert_of(id) >= PARAMETER(SW_OWN_EXPERTS)) return;
    at = with_expert(at, expert_of(id));
    for (uint term = at.track[SW_AT_FIRST_TERM]; term < end; term += is_quantized() ? 4 : 1) {
        place p = moved(at, SW_TERMS, term);
        if (is_quantized()) {
            quad w = decode(at.track[SW_AT_W], term);
            UNROLLED for (uint j = 0; j < 4; j++) sum =
                add_product(sum, floatBitsToUint(w.value[j]),
                            load_element(SW_AT_X, stepped(p, SW_TERMS, 0, j).track[SW_AT_X]));
        } else if (is_inside(p, SW_AT_READ)) {
            sum = add_product(sum, load_factor(SW_AT_W, p.track[SW_AT_W], true),
                              load_factor(SW_AT_X, p.track[SW_AT_X], true));
        }
    }
    finish(at, unless_id_is_bad(id, sum));
}
