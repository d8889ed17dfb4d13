#!/bin/sh
# Writes the man page from the tool's own help, so that the two cannot differ.
# Usage: manual.sh TOOL PAGE
set -eu
tool=$1

as_roff() {
    sed 's/\\/\\e/g; s/-/\\-/g; s/'"'"'/\\(aq/g; s/`/\\(ga/g' | awk '
        /^A CASE/ && !overview { exit }
        /^Usage: / { print ".PP\n.B " substr($0, 8) "\n.PP"; next }
        /^$/ { print ".PP"; next }
        /^  +\\-/ || /^  [a-zA-Z\\-]+  / || (overview && /^  [^ ]+ +[^ ]/ && !/^  stridewise/) {
            sub(/^ +/, "")
            gap = match($0, /  +/)
            if (gap) {
                print ".TP\n.B " substr($0, 1, gap - 1) "\n\\&" substr($0, gap + RLENGTH)
                next
            }
        }
        /^  stridewise/ { print ".IP\n" substr($0, 3); next }
        { sub(/^ +/, ""); print "\\&" $0 }' overview="$1"
}

{
    echo ".TH STRIDEWISE 1 \"\" \"$("$tool" --version)\""
    printf '%s\n' '.ad l' .nh '.SH NAME' \
        'stridewise \- check and time convolution and matmul kernels on any strides' '.SH DESCRIPTION'
    "$tool" --help | as_roff 1
    for command in $("$tool" --help | awk '/^A CASE/ { exit } /^  [a-z]/ { print $1 }'); do
        echo ".SH $command" | tr '[:lower:]' '[:upper:]'
        "$tool" help "$command" | as_roff 0
    done
    printf '%s\n' '.SH SEE ALSO' 'The manual, in share/doc/stridewise.'
} >"$2"
