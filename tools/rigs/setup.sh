#!/bin/bash
# Gets the rigs that stand in for boards, on Debian. What is already in the cache folder is kept.
#   i386/       Debian trixie's 32-bit MicroPython, with its own libraries and loader
#   armhf/      the same for Arm, which QEMU runs
#   firmware/   MicroPython for the Raspberry Pi Pico, built from trixie's sources (about two minutes)
#   emulator/   rp2040js, the RP2040 emulator
# usage: tools/rigs/setup.sh        (BOLTEAR_RIGS names another cache folder)
set -euo pipefail

RP2040JS=rp2040js@1.4.3
rigs=${BOLTEAR_RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/boltear/rigs}
mkdir -p "$rigs"
rigs=$(realpath "$rigs")
work=$(mktemp -d "$rigs/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_missing() {
    local package missing=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    as_root apt-get -qq update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${missing[@]}"
}

# apt-get for trixie on the architecture $1, through the system's own mirror. Its state is private, so nothing
# is installed.
trixie() {
    local architecture=$1 state=$work/apt-$1
    shift
    if [ ! -d "$state" ]; then
        local mirror keyring
        find_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort | sed -n 1p; }
        [ -n "$(find_mirror)" ] || as_root apt-get -qq update
        mirror=$(find_mirror)
        keyring=$(find /usr/share/keyrings -name 'debian-archive-keyring.*' | sort | sed -n 1p)
        mkdir -p "$state"/{lists/partial,archives/partial,empty}
        touch "$state/status"
        printf "%s [signed-by=$keyring] $mirror trixie main\n" deb deb-src >"$state/sources.list"
        trixie "$architecture" update
    fi
    apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o APT::Sandbox::User="$(id -un)" \
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/empty" \
        -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" -o Dir::Cache="$state" "$@"
}

unpack_micropython() {
    trixie "$1" install -y --download-only --no-install-recommends micropython
    for package in "$work/apt-$1"/archives/*.deb; do dpkg-deb --extract "$package" "$2"; done
}

# Each make_* fills the folder $1, and may litter the current one.
make_i386() { unpack_micropython i386 "$1"; }

make_armhf() { unpack_micropython armhf "$1"; }

make_firmware() {
    install_missing build-essential cmake python3 xz-utils \
        gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib
    trixie i386 source --download-only micropython
    trixie i386 download pico-sdk-source tinyusb-source
    tar --extract --strip-components=1 --file micropython_*.orig.tar.xz
    for library in pico-sdk tinyusb; do
        dpkg-deb --extract "$library"-source_*.deb packages
        cp -rT "packages/usr/src/$library" "lib/$library"
    done
    # The build takes a README as proof that a git submodule is there.
    touch lib/pico-sdk/README.md lib/micropython-lib/README.md

    # Debian's tarball lacks Mbed TLS and micropython-lib. A node uses neither.
    local port=ports/rp2
    sed -i -E '/MICROPY_SSL_MBEDTLS ON|mbedtls_port\.c|micropy_lib_mbedtls|-Werror/d' $port/CMakeLists.txt
    sed -i -E '/define MICROPY_(SSL_MBEDTLS|PY_CRYPTOLIB|PY_HASHLIB_SHA1) /s/\(1\)/(0)/' $port/mpconfigport.h
    sed -i '/^require(/d' $port/boards/manifest.py

    make -j"$(nproc)" -C mpy-cross
    cmake -S $port -B $port/build -DMICROPY_BOARD=RPI_PICO \
        -DPICO_NO_PICOTOOL=1 -DPICO_BUILD_DOCS=0 -DFETCHCONTENT_FULLY_DISCONNECTED=ON
    make -j"$(nproc)" -C $port/build
    cp $port/build/firmware.bin "$1/pico.bin"
}

make_emulator() {
    npm install --prefix "$1" --no-package-lock --no-audit --no-fund --ignore-scripts "$RP2040JS"
}

command -v npm >/dev/null || install_missing nodejs npm
install_missing alsa-utils # arecord, for the Linux node
install_missing qemu-user-static

# A rig gets its name only once it is whole, so an interrupted run is simply run again.
for rig in i386 armhf emulator firmware; do
    [ -d "$rigs/$rig" ] && continue
    echo "Setting up $rigs/$rig (log: $rigs/$rig.log)" >&2
    mkdir -p "$work/$rig" "$work/$rig.build"
    set +e
    (set -e; cd "$work/$rig.build"; "make_$rig" "$work/$rig") >"$rigs/$rig.log" 2>&1
    failed=$?
    set -e
    if [ $failed != 0 ]; then
        tail -n 30 "$rigs/$rig.log" >&2
        exit $failed
    fi
    mv "$work/$rig" "$rigs/$rig"
done
