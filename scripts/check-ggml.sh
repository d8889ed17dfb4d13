#!/bin/sh
# Runs ggml's own test-backend-ops on the plug-in, for the ops that it takes. Then checks that
# the tool reads all that this program prints, and that the tests which the tool prints fail in it.
# Usage: check-ggml.sh BUILD PEERS
set -eu
build=$(realpath "$1")
ops=CONV_1D_DW,CONV_2D,CONV_2D_DW,CONV_3D,CONV_TRANSPOSE_1D,CONV_TRANSPOSE_2D
ops=$ops,IM2COL,IM2COL_3D,COL2IM_1D,MUL_MAT,MUL_MAT_ADD,MUL_MAT_ID,GROUP_NORM,GROUP_NORM_MUL_ADD
log=$build/check-ggml.log

status=0
GGML_BACKEND_PATH=$build/libggml-stridewise.so STRIDEWISE_GGML_TAKE=all \
    "$2/ggml-source/build/bin/test-backend-ops" -b Stridewise -o $ops >"$log" 2>&1 || status=$?
echo "The whole output is in $log"
# It also ends in OK when the device is missing.
if ! grep -q '^ *[1-9][0-9]*/[0-9]* tests passed' "$log"; then
    tail "$log"
    exit 1
fi
sed -n '/tests passed/,$p' "$log"
peers=$(realpath "$2")
cd "$(dirname "$0")/../tests/ggml"
SW_BUILD=$build SW_PEERS=$peers python3 -B -m unittest check_test_backend_ops
exit $status
