/* Overlap-save FFT on the tiled engine. A variant is named for its longest transform; an axis with
 * a short filter gets a shorter one. */
#include "cpu/solvers/solver.h"
#include "cpu/tiled/tiled.h"

/* Beyond this many inputs for each one of overlap, a longer transform saves too little. */
enum { INPUTS_TO_OVERLAP = 8 };

static sw_status plan_fft(sw_plan *plan, sw_error *error) {
    const sw_transform_kind longest = *(const sw_transform_kind *)plan->solver->variant;
    sw_transform_kind kinds[SW_AXES] = {SW_IDENTITY};
    for (int a = SW_D; a < SW_AXES; a++)
        for (kinds[a] = longest;
             kinds[a] > SW_FFT_8 && sw_transform_size(kinds[a]) / INPUTS_TO_OVERLAP >=
                                        sw_phase_taps(&plan->problem.axis[a]);)
            kinds[a]--;
    sw_status status = sw_tiled_plan(plan, kinds, false, error);
    return status || longest == SW_FFT_8 ? status : sw_tiled_check_worth(plan, longest, error);
}

static const sw_cpu_algorithm algorithm = {plan_fft, sw_tiled_pack, sw_tiled_run};

#define FFT(size)                                                                                  \
    SW_CPU_SOLVER("fft-" #size, SW_CONVOLUTIONS, algorithm),                                       \
        .transform = true, .variant = &(const sw_transform_kind) {                                 \
        SW_FFT_##size                                                                              \
    }

const sw_solver sw_fft_solvers[] = {{FFT(8)}, {FFT(16)}, {FFT(32)}, {FFT(64)}, {0}};
