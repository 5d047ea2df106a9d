# Sourced by the other scripts: installs missing packages, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(gcc libc6-dev make cmake pkgconf libsodium-dev libsqlite3-dev libzstd-dev lua5.4 liblua5.4-dev xz-utils
  libuv1-dev lua-luv-dev lua-argparse lua-dkjson lua-readline libncurses-dev libmicrohttpd-dev libicu-dev libnats-dev
  libssl-dev libopus-dev libsdl2-dev libcurl4-openssl-dev ca-certificates)
test_packages=(lua-busted lua-lpeg libcmocka-dev sqlite3 tmux locales espeak-ng sox)
e2e_packages=(curl chromium chromium-driver dpkg-dev file love xvfb xdotool libgl1-mesa-dri fonts-dejavu-core
  python3-enet python3-dissononce python3-argon2 python3-cryptography python3-zstandard
  iproute2 nftables openssl strace)
web_packages=(libwslay-dev libusrsctp-dev zlib1g-dev zopfli emscripten)
windows_packages=(gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev lua-busted tcl)
wine_packages=(wine wine64 unzip)
mono_packages=(mono-runtime mono-devel unzip)
fuzz_packages=(clang libclang-rt-dev)
lint_packages=(clang-format clang-tidy lua-check)

# Up to GCC 13 and LLVM 16, the leak check misreads a loaded library's thread-local block that happens to lie 16 bytes
# into a page, and crashes. Without the interceptor it still scans those blocks, as the loader's allocations.
export ASAN_OPTIONS=intercept_tls_get_addr=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}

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

# fetch_sources [PREFIX]: downloads those of packaging/PREFIXsources.txt that are not cached yet from this machine's own
# Debian mirror, with apt's settings. CMake checks their hashes again, and tries their public addresses for any that is
# still missing.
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
  done < <(grep '^[a-z]' "$root/packaging/${1:-}sources.txt")
}

# need_conda FOLDER PACKAGE: installs a toolchain from conda-forge in build/FOLDER, unless it is there.
need_conda() {
  [ ! -f "$root/build/$1/installed" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This needs $2 from conda-forge. Install micromamba, which fetches it, and run this again." >&2
    return 1
  fi
  echo "Fetching $2 from conda-forge" >&2
  rm -rf "${root:?}/build/$1"
  micromamba create -y -q -p "$root/build/$1" -c conda-forge "$2" >&2 </dev/null
  touch "$root/build/$1/installed"
}

# Puts the .NET SDK on the PATH. Debian has no package of it.
need_dotnet() {
  if ! command -v dotnet >/dev/null; then
    need_conda dotnet dotnet-sdk=8.0.408
    export DOTNET_ROOT=$root/build/dotnet/lib/dotnet
    PATH=$DOTNET_ROOT:$PATH
  fi
  export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
}

# Puts TypeScript, ESLint and Prettier on the PATH.
need_javascript_tools() {
  local dir=$root/build/javascript tools=(typescript@5.9.3 eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0 prettier@3.6.2)
  command -v npm >/dev/null || need_packages nodejs npm
  if ! grep -qsxF "${tools[*]}" "$dir/installed"; then
    npm install --prefix "$dir" --silent --no-audit --no-fund "${tools[@]}" >&2
    echo "${tools[*]}" >"$dir/installed"
  fi
  PATH=$dir/node_modules/.bin:$PATH
}

# build_for_browser TARGET...: builds in build/browser, and shows how far it has got. It needs the native build.
build_for_browser() {
  local dir=$root/build/browser
  mkdir -p "$dir"
  (
    flock 9
    export NODE_PATH=/usr/share/nodejs # Emscripten's modules, where a Node that is not Debian's own would not look
    [ -f "$dir/core.wasm" ] || echo "Building the client for browsers, which takes a minute or two the first time" >&2
    fetch_sources portable-
    { emcmake cmake -S "$root" -B "$dir" -DCMAKE_BUILD_TYPE=MinSizeRel -DMOONWIRE_SOURCES="$root/build/sources" \
      -DMOONWIRE_NATIVE="$root/build" -DMOONWIRE_SQLITE_HEADER="$(pkg-config --variable=includedir sqlite3)/sqlite3.h" &&
      cmake --build "$dir" --parallel "$(nproc)" --target "$@"; } 2>&1 | tee "$dir/build.log" | show_progress ||
      { cat "$dir/build.log" >&2; exit 1; }
  ) 9>"$dir/build.lock" </dev/null
}

# build_for_windows TARGET...: builds in build/windows. It needs the native build.
build_for_windows() {
  local dir=$root/build/windows prefix
  mkdir -p "$dir"
  (
    flock 9
    [ -f "$dir/moonwire.exe" ] || echo "Building for Windows, which takes a few minutes the first time" >&2
    for prefix in portable- sqlite- windows-; do fetch_sources $prefix; done
    { cmake -S "$root" -B "$dir" --toolchain "$root/packaging/mingw.cmake" -DCMAKE_BUILD_TYPE=Release \
      -DMOONWIRE_SOURCES="$root/build/sources" -DMOONWIRE_NATIVE="$root/build" &&
      cmake --build "$dir" --parallel "$(nproc)" --target "$@"; } 2>&1 | tee "$dir/build.log" | show_progress ||
      { cat "$dir/build.log" >&2; exit 1; }
  ) 9>"$dir/build.lock" </dev/null
}

# Reads CMake's output, and prints a line for each tenth that it has built.
show_progress() {
  local line shown=0
  while IFS= read -r line; do
    if [[ $line =~ ^\[\ *([0-9]+)%\]\ (Building|Linking) ]] && ((BASH_REMATCH[1] / 10 > shown)); then
      shown=$((BASH_REMATCH[1] / 10))
      echo "  ${shown}0%" >&2
    fi
  done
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
