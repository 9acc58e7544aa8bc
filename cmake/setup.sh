# Sourced by ./run and the scripts behind it, with $root set: installing packages, and building.
# All that it prints goes to stderr, and it fails with status 2, so neither passes for a verdict.

jobs=$(getconf _NPROCESSORS_ONLN)
build_packages=(g++ cmake ninja-build pkg-config libabsl-dev libcli11-dev libelf-dev libfmt-dev
  libgmock-dev libgtest-dev libhiredis-dev libpugixml-dev librapidcheck-dev libssl-dev
  libxxhash-dev nlohmann-json3-dev)
test_packages=(git python3 python3-redis redis-tools wrk)
test_conda_packages=(redis-server=7.4.7 redis-server=8.8.0 zig=0.15.2)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)

give_up() {
  echo "run: $*" >&2
  exit 2
}

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "run: this needs what Debian calls: $*" >&2
    return
  fi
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

# need_conda NAME=VERSION...: puts each from conda-forge in build/packages/NAME-VERSION.
need_conda() {
  local package folder
  for package; do
    folder=$root/build/packages/${package/=/-}
    [[ ! -d $folder/bin ]] || continue
    command -v micromamba >/dev/null ||
      give_up "$package comes from conda-forge. Install micromamba, and run this again"
    echo "run: fetching $package from conda-forge" >&2
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$package" >&2 ||
      give_up "could not fetch $package"
  done
}

# Puts node-redis and ioredis, and a Node new enough for them, in build/packages/node-clients.
need_node_clients() {
  local node=nodejs=22.22.3 folder=$root/build/packages/node-clients
  [[ ! -x $folder/node ]] || return 0
  need_conda "$node"
  local bin=$root/build/packages/${node/=/-}/bin
  echo "run: fetching node-redis and ioredis from npm" >&2
  mkdir -p "$folder" && cp "$root/tests/resp/clients/package.json" "$folder"
  (cd "$folder" && PATH=$bin:$PATH npm install --silent --ignore-scripts --no-audit --no-fund >&2) ||
    give_up "could not fetch them"
  ln -sf "../${node/=/-}/bin/node" "$folder/node"
}

# configure PRESET
configure() {
  need "${build_packages[@]}"
  [[ -f $root/build/$1/build.ninja ]] || cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null ||
    give_up "CMake could not configure the build; its message is above"
}

# build PRESET [TARGET...]
build() {
  configure "$1"
  cmake --build "$root/build/$1" -j "$jobs" --target "${2-all}" "${@:3}" >&2 || give_up "the build failed"
}
