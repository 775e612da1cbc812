#!/usr/bin/env bash
# Functions that install a program if it is missing, and put it on PATH.

TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/throughline-ci

# need_conda NAME=VERSION
need_conda() {
  local prefix="$TOOLS/${1/=/-}"
  if [[ ! -e $prefix/.installed ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Install micromamba, which fetches $1 from conda-forge." >&2
      return 1
    fi
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$1"
    touch "$prefix/.installed"
  fi
  PATH="$prefix/bin:$PATH"
}

# need_crate NAME VERSION
need_crate() {
  local prefix="$TOOLS/$1-$2"
  if [[ ! -x $prefix/bin/$1 ]]; then
    # It runs once, so optimising it would take longer than it saves.
    CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug --root "$prefix" --version "$2" "$1"
  fi
  PATH="$prefix/bin:$PATH"
}

# need_apt PROGRAM PACKAGE
need_apt() {
  command -v "$1" >/dev/null && return
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update --quiet
  "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends "$2"
}

need_node_and_python() {
  need_conda nodejs=22.22
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || need_conda python=3.12
}
