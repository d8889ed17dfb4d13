/* What the host must know of matrices.glsl. */
#define SW_MATRIX_SUBGROUPS 4

/* The epilogue takes the start of shared memory: for each subgroup, up to 16 columns of 32 sums.
 * The pitch is in chunks. */
#define SW_SUM_PITCH 9
#define SW_SUM_WORDS (SW_MATRIX_SUBGROUPS * 16 * 4 * SW_SUM_PITCH)

#if SW_SECTION == SW_HOST_CODE
/* What every coopmat kernel's `check` must do. It also sets the threads in the config. */
static inline const char *sw_check_matrices(sw_plan *plan, uint32_t *config) {
    const sw_gpu_limits *limits = sw_limits_of(plan);
    if (!(limits->features & SW_HAS_MATRICES)) return "cooperative matrices are not available";
    config[THREADS] = SW_MATRIX_SUBGROUPS * limits->subgroup;
    uint32_t element;
    return sw_choose_element(plan, SW_POLICY_F16, &element);
}
#endif
