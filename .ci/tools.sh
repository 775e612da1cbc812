#!/usr/bin/env bash
# Functions that install a program if it is missing, and put it on PATH.

TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/throughline-ci

# Steps run side by side, and a package manager must not.
# one_at_a_time LOCK COMMAND...
one_at_a_time() {
  mkdir -p "$TOOLS"
  {
    flock 9
    # A service that the command starts must not inherit the lock.
    "${@:2}" 9>&-
  } 9>"$TOOLS/$1.lock"
}

# need_conda NAME=VERSION
need_conda() {
  local prefix="$TOOLS/${1/=/-}"
  [[ -e $prefix/.installed ]] || one_at_a_time conda install_conda "$1" "$prefix"
  PATH="$prefix/bin:$PATH"
}

install_conda() {
  [[ ! -e $2/.installed ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, which fetches $1 from conda-forge." >&2
    return 1
  fi
  rm -rf "$2"
  micromamba create --yes --quiet --prefix "$2" --override-channels --channel conda-forge "$1" && touch "$2/.installed"
}

# need_apt PROGRAM PACKAGE
need_apt() {
  command -v "$1" >/dev/null || one_at_a_time apt install_apt "$2"
}

install_apt() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    # A step that runs beside others cannot ask for a password.
    if [[ ! -t 0 ]] && ! sudo --non-interactive true; then
      echo "Run: sudo apt-get install $1" >&2
      return 1
    fi
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update --quiet
  "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends "$1"
}

need_node_and_python() {
  need_conda nodejs=22.22
  python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || need_conda python=3.12
}

# What the program's static build needs.
need_static_target() {
  need_apt musl-gcc musl-tools
  STATIC_TARGET=$(uname -m)-unknown-linux-musl
  [[ -d $(rustc --print target-libdir --target "$STATIC_TARGET") ]] || rustup target add "$STATIC_TARGET"
}
