#include "miopen_solvers.h"

static const miopen_solver families[] = {
    {"naive", "ConvDirectNaiveConvFwd", "86-87", 85, 1},
    {"direct", "ConvOclDirectFwd", "1-3,5-9,13,16-25", 11, 1},
    {"depthwise", "", "", 11, 1},
    {"im2col-gemm", "GemmFwdRest", "88-90,95-97,101-102", 91, 0},
    {"implicit-gemm", "ConvHipImplicitGemmV4R4Fwd",
     "26,31,55-57,60-66,72-74,80-83,98-100,103-105,107-108,110,114,127-129,137-138,140-141,149-151,"
     "155-156",
     54, 5},
    {"winograd", "ConvBinWinogradRxSf2x3g1", "14-15,35,37-49,53,67-71,75-79,139", 84, 3},
    {"fft", "fft", "", 34, 2},
};

static bool is_listed(const char *ranges, int64_t id) {
    for (int64_t low, high; scan_integer(&ranges, &low); ranges += *ranges == ',') {
        high = low;
        if (*ranges == '-') ranges++, scan_integer(&ranges, &high);
        if (id >= low && id <= high) return true;
    }
    return false;
}

const miopen_solver *nearest_miopen_solver(const char *solver) {
    int i = COUNT_OF(families) - 1;
    while (i && !starts_with(solver, families[i].family)) i--;
    return &families[i];
}

bool wanted_solver(const char *given, const char **wanted, text *error) {
    int64_t id = 0;
    bool numeric = parse_integer(given, &id);
    *wanted = numeric ? NULL : given;
    for (int i = COUNT_OF(families) - 1; i >= 0; i--)
        if (numeric ? id == families[i].id || is_listed(families[i].other_ids, id)
                    : same_string(given, families[i].name))
            *wanted = families[i].family;
    return *wanted || id <= 0 ||
           FAIL(error, "-S %s is not the id of one of MIOpen's convolution solvers", given);
}
