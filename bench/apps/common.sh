#!/bin/bash
# Sourced by each application's script: a scratch folder, an empty kernel cache, and packages on demand.
set -uo pipefail
name=$(basename "$0")
here=$(realpath "$(dirname "$0")")
venv=$(realpath -m "${GANTRY_CHECK_CACHE:-$HOME/.cache/gantry-checks}/venv")
python=$venv/bin/python

pass() { echo "$name: PASS $*"; exit 0; }
fail() { [ -f "${work:-}/log" ] && tail -n 30 "$work/log"; echo "$name: FAIL $*"; exit 1; }
run() { timeout -k 5 "${GANTRY_CHECK_TIMEOUT:-240}" "$@" >"$work/log" 2>&1 </dev/null; }
need_apt() { "$here/../../packaging/need" "$@" >"$work/log" 2>&1 || fail "cannot install $*"; }

need_pip() {
  need_apt python3-venv
  [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
  "$python" -m pip install -q "$@" >"$work/log" 2>&1 || fail "cannot install $*"
}

# Runs the Python program on stdin, which times itself with `timing`, and fails if its results are wrong.
time_python() {
  cat >check.py
  HOME=$work OPENBLAS_NUM_THREADS=1 PYTHONPATH=$here run "$python" -B check.py || fail "wrong result or no device"
  grep '^cold_s=' log || fail "no times"
}

[ -n "${OCL_ICD_VENDORS:-}" ] || fail "OCL_ICD_VENDORS is not set"
OCL_ICD_VENDORS=$(realpath "$OCL_ICD_VENDORS")
work=$(mktemp -d) || fail "cannot create a folder"
trap 'rm -rf "$work"' EXIT
cd "$work" || exit 1
export XDG_CACHE_HOME=$work/xdg
