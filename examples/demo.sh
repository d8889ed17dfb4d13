#!/bin/sh
# Checks one case in each syntax, then times a few real layers.
set -eu
stridewise=${1:-build/stridewise}

show() {
    printf '\n$ stridewise %s\n' "$1"
    "$stridewise" "$@"
}

show test \
    'conv x=f32[1,3,32,32]:[16384,5120,160,4]+64 w=f16[8,3,3,3] y=f32:nhwc pad=1' \
    'CONV_2D(ne_input=[17,13,5,2],ne_kernel=[3,2,5,4],type_kernel=f16,stride0=2,stride1=1,padding0=1,padding1=0,dilation0=1,dilation1=3,cwhn=1)' \
    'IM2COL_3D(type_input=f32,type_kernel=f32,dst_type=f32,ne_input=[12,11,10,6],ne_kernel=[3,3,3,3],IC=1,s0=1,s1=2,s2=1,p0=0,p1=1,p2=1,d0=1,d1=1,d2=2,v=1)' \
    'MIOpenDriver conv -n 2 -c 16 -H 28 -W 28 -k 8 -y 5 -x 5 -p 2 -q 2 -F 1' \
    'g32mb1ic32ih28oc32oh28kh3ph1'

show bench --solver all --seconds 0.1 \
    'mb1ic3ih224oc64oh112kh7sh2ph3n"resnet50:stem"' \
    'mb1ic128ih28oc128oh28kh3ph1n"resnet50:3x3-28"' \
    'g192mb1ic192ih28oc192oh28kh7ph3n"convnext:dw7x7"'
