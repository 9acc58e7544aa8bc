# Sourced by ./run and the scripts behind it, with $root set: installing packages, and building.
# All that it prints goes to stderr, and it fails with status 2, so neither passes for a verdict.

jobs=$(getconf _NPROCESSORS_ONLN)
# What the judges and the server are built from, and what it takes to build the tests as well.
tool_packages=(g++ ninja-build pkg-config libabsl-dev libcli11-dev libdw-dev libelf-dev
  libfmt-dev libpugixml-dev libssl-dev libxxhash-dev nlohmann-json3-dev)
build_packages=("${tool_packages[@]}" libgmock-dev libgtest-dev libhiredis-dev librapidcheck-dev)
property_packages=(g++ ninja-build pkg-config libfmt-dev libgtest-dev librapidcheck-dev)
test_packages=(git python3 python3-redis redis-tools wrk)
test_conda_packages=(redis-server=7.4.7 redis-server=8.8.0 zig=0.15.2)
packaged_servers=(redis-server={6.2.6,7.2,7.4.7,8.8.0} valkey-server=9.1.0)
clang_packages=(clang-22 libclang-rt-22-dev llvm-22)

give_up() {
  echo "run: $*" >&2
  exit 2
}

# need_linux WHAT
need_linux() {
  [[ $(uname) == Linux ]] ||
    give_up "$1 needs Linux. On $(uname), \`./run build\` builds the loop, libae and the simulator," \
      "and \`./run test release\` runs the property suite and the tests of the loop and its pollers"
}

# need PACKAGE...: takes Debian's names. It installs what is missing there, and names it elsewhere.
need() {
  if command -v apt-get >/dev/null; then
    install_missing "$@"
  elif command -v dnf >/dev/null; then
    name_missing 2 "rpm -q --whatprovides" "sudo dnf install" "$@"
  elif command -v pacman >/dev/null; then
    name_missing 3 "pacman -Q" "sudo pacman -S" "$@"
  elif command -v brew >/dev/null; then
    name_missing 4 "brew list --versions" "brew install" "$@"
  else
    echo "run: this needs what Debian calls: $*" >&2
  fi
}

# name_missing COLUMN QUERY INSTALL PACKAGE...: COLUMN is the system's in packages.txt.
name_missing() {
  local column=$1 query=$2 install=$3 package name missing="" unknown=""
  for package in "${@:4}"; do
    name=$(awk -v package="$package" -v column="$column" '$1 == package { print $column }' \
      "$root/cmake/packages.txt")
    case $name in
      +) ;;
      - | "") unknown+=" $package" ;;
      *) [[ "$missing " == *" $name "* ]] || $query "$name" &>/dev/null || missing+=" $name" ;;
    esac
  done
  [[ -z $missing ]] || echo "run: some packages are missing. To get them: $install$missing" >&2
  [[ -z $unknown ]] || echo "run: this also needs what Debian calls:$unknown" >&2
}

install_missing() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "run: installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  {
    "${as_root[@]}" apt-get update -qq &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
  } >/dev/null || give_up "could not install them. As root, run: apt-get install ${missing[*]}"
}

# need_conda_together NAME PACKAGE...: puts them from conda-forge in build/packages/NAME.
need_conda_together() {
  local folder=$root/build/packages/$1
  shift
  [[ ! -d $folder/bin ]] || return 0
  command -v micromamba >/dev/null ||
    give_up "this needs $* from conda-forge. Install micromamba, and run it again"
  echo "run: fetching $* from conda-forge" >&2
  micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >&2 ||
    give_up "could not fetch $*"
}

# need_conda NAME=VERSION...: puts each in build/packages/NAME-VERSION.
need_conda() {
  local package
  for package; do need_conda_together "${package/=/-}" "$package"; done
}

# Puts node-redis and ioredis in build/packages/node-clients.
need_node_clients() {
  local folder=$root/build/packages/node-clients
  [[ ! -d $folder/node_modules ]] || return 0
  echo "run: fetching node-redis and ioredis from npm" >&2
  mkdir -p "$folder" && cp "$root/tests/resp/clients/package.json" "$folder"
  (cd "$folder" && npm install --engine-strict --loglevel=error --ignore-scripts --no-audit --no-fund >&2) ||
    give_up "could not fetch them"
}

# Warnings are errors in the presets, and here only if AE_WARNINGS_AS_ERRORS is ON, as it is in CI.
# A compiler newer than ours may warn of something new, and that must not stop a user.
warnings_option=-DCMAKE_COMPILE_WARNING_AS_ERROR=${AE_WARNINGS_AS_ERRORS:-OFF}

# run_cmake ARGUMENT...
run_cmake() {
  command -v cmake >/dev/null ||
    give_up "this needs CMake 4.4 and GCC 16. docs/install.md says how to get them"
  cmake -S "$root" --log-level=WARNING "$@" >/dev/null ||
    give_up "CMake could not configure the build; its message is above"
}

# configure PRESET: for everything. A folder that is configured already keeps its other settings.
configure() {
  need "${build_packages[@]}"
  local folder=$root/build/$1
  if [[ ! -f $folder/build.ninja || -n ${AE_WARNINGS_AS_ERRORS-} ]]; then
    run_cmake --preset "$1" "$warnings_option"
  elif grep -q '^AE_BUILD_TESTS:.*=OFF' "$folder/CMakeCache.txt"; then
    run_cmake -B "$folder" -DAE_BUILD_TESTS=ON
  fi
}

# compile FOLDER TARGET...
compile() {
  cmake --build "$1" -j "$jobs" --target "${@:2}" >&2 || give_up "the build failed"
}

# build PRESET [TARGET...]
build() {
  configure "$1"
  compile "$root/build/$1" "${2-all}" "${@:3}"
}

# build_tool TARGET: builds a judge or the server into build/release, with no library of the tests.
build_tool() {
  need_linux "$1"
  need "${tool_packages[@]}"
  [[ -f $root/build/release/build.ninja ]] ||
    run_cmake --preset release "$warnings_option" -DAE_BUILD_TESTS=OFF
  compile "$root/build/release" "$1"
}
