# Shared by the scripts that install and start what the tests need. Source it from bash.
set -euo pipefail

export RAILSCOPE_SERVERS=${RAILSCOPE_SERVERS:-/var/tmp/railscope-servers}
export DEBIAN_FRONTEND=noninteractive
debian=$RAILSCOPE_SERVERS/debian

# host_install PACKAGE...: Debian packages on this machine.
host_install() {
  has_packages / "$@" && return
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "$@"
}

# debian_install PACKAGE...: packages in a small Debian 13 root, since Debian 12 has no TimescaleDB.
debian_install() {
  [ -e "$debian/.complete" ] || make_debian_root
  has_packages "$debian" "$@" && return
  LC_ALL=C chroot "$debian" apt-get update -qq
  LC_ALL=C chroot "$debian" apt-get install -y -qq --no-install-recommends "$@"
}

# conda_install FOLDER SPEC...: conda-forge packages, in a folder that is made again when the specs change.
conda_install() {
  local prefix=$RAILSCOPE_SERVERS/$1
  shift
  [ "$(cat "$prefix/.complete" 2>/dev/null)" = "$*" ] && return
  rm -rf --one-file-system "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@"
  echo "$*" >"$prefix/.complete"
}

# provide NAME FILE: lets tests find a program as testenv.Program(t, NAME).
provide() {
  mkdir -p "$RAILSCOPE_SERVERS/bin"
  ln -sf "$2" "$RAILSCOPE_SERVERS/bin/$1"
}

has_packages() {
  local package
  for package in "${@:2}"; do
    [ "$(dpkg-query --admindir="$1/var/lib/dpkg" -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || return
  done
}

make_debian_root() {
  host_install debootstrap
  rm -rf --one-file-system "$debian" # what an interrupted attempt left
  debootstrap --variant=minbase trixie "$debian"
  # Installing a package must not start its service.
  printf '#!/bin/sh\nexit 101\n' >"$debian/usr/sbin/policy-rc.d"
  chmod +x "$debian/usr/sbin/policy-rc.d"
  touch "$debian/.complete"
}
