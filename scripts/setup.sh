# Sourced by the other scripts: installs missing packages, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(gcc libc6-dev make cmake pkgconf libsodium-dev libsqlite3-dev libzstd-dev lua5.4 liblua5.4-dev xz-utils
  libuv1-dev lua-luv-dev lua-argparse lua-dkjson lua-readline libncurses-dev libmicrohttpd-dev libicu-dev libnats-dev
  libopus-dev libsdl2-dev libcurl4-openssl-dev ca-certificates)
test_packages=(lua-busted lua-lpeg libcmocka-dev sqlite3 tmux locales espeak-ng sox)
e2e_packages=(curl chromium chromium-driver dpkg-dev file love xvfb xdotool libgl1-mesa-dri fonts-dejavu-core
  python3-enet python3-dissononce python3-argon2 python3-cryptography python3-zstandard
  iproute2 nftables openssl strace)
fuzz_packages=(clang libclang-rt-dev)
lint_packages=(clang-format clang-tidy lua-check)

# Installs those of these Debian packages that are missing. Elsewhere it can only list them.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    [ -d "$root/build" ] || echo "Moonwire needs your system's equivalents of these Debian packages: $*" >&2
    return
  fi
  local missing=() package sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || { echo "Run this as root first: apt-get install ${missing[*]}" >&2; return 1; }
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# unpack PACKAGE PATH: puts a server's program on the PATH. Installing its package would start it as a service.
unpack() {
  PATH=$PATH:$root/build/$1/$(dirname "$2")
  command -v "$(basename "$2")" >/dev/null ||
    (cd "$root/build" && apt-get download -qq "$1" && dpkg-deb -x "$1"_*.deb "$1" && rm "$1"_*.deb)
}

# Downloads the pinned tarballs that are not cached yet from this machine's own Debian mirror, with apt's settings.
# CMake checks their hashes again, and tries their public addresses for any that is still missing.
fetch_sources() {
  local release mirror sha256 path tarball
  mkdir -p "$root/build/sources"
  command -v apt-get >/dev/null || return 0
  while read -r _ sha256 path _; do
    tarball=$root/build/sources/${path##*/}
    [ ! -f "$tarball" ] || continue
    release=$(source /etc/os-release && echo "${VERSION_CODENAME:-}")
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
    /usr/lib/apt/apt-helper -qq download-file "$mirror$path" "$tarball.$$" "SHA256:$sha256" &&
      mv "$tarball.$$" "$tarball" || rm -f "$tarball.$$"*
  done < <(grep '^[a-z]' "$root/packaging/sources.txt")
}

# build DIR [CMAKE OPTION...]: builds $target, or all; quiet unless it fails. The lock lets two terminals start at once.
build() {
  local dir=$root/$1
  shift
  mkdir -p "$dir"
  [ -x "$dir/${target:-moonwire}" ] || echo "Building ${dir#"$root"/}/${target:-moonwire}, which takes a minute or two; see build.log there" >&2
  (
    flock 9
    { fetch_sources &&
      cmake -S "$root" -B "$dir" -DMOONWIRE_FLEET=ON -DMOONWIRE_SOURCES="$root/build/sources" "$@" &&
      cmake --build "$dir" --target "${target:-all}" --parallel "$(nproc)"; } >"$dir/build.log" 2>&1 ||
      { cat "$dir/build.log" >&2; exit 1; }
  ) 9>"$dir/build.lock" </dev/null
}
