#!/bin/bash
# The part of `packaging/libraries --arm64` that makes its recipes build for arm64.
#
# The prefix is also the sysroot: Debian's arm64 packages are unpacked into it, so dpkg needs no
# foreign architecture. They include glibc, since the cross compiler's own gets no security updates.
# shellcheck disable=SC2154 # prefix and scratch are set there

triplet=aarch64-linux-gnu
sysroot_packages=(libc6-dev linux-libc-dev gcc-12-base libgcc-12-dev libstdc++-12-dev libssl-dev
    libyaml-cpp-dev libyaml-dev libcli11-dev nlohmann-json3-dev catch2 libnl-3-dev
    libnl-route-3-dev libbpf-dev libelf-dev zlib1g-dev libibverbs-dev libibumad-dev)

# Unpack one package, and add it to the record of its source package.
add_to_sysroot() {
    local source version folder
    # shellcheck disable=SC2016 # dpkg expands this itself
    read -r source version < <(dpkg-deb --show --showformat '${source:Package} ${source:Version}\n' "$1")
    folder=$prefix/records/$source
    rm -rf files && dpkg-deb -x "$1" files
    find files -name '*.so' -delete
    find files -name '*.pc' -exec sed -i -E "s#(=|-[IL])/usr#\1$prefix/usr#g" {} +
    mkdir -p "$folder"
    echo "$version" >"$folder/version"
    find files/usr/share/doc -name copyright -type f -exec cp {} "$folder" \;
    rm -r files/usr/share/doc
    find files -type f -printf '%P\n' >>"$folder/files"
    cp -a files/. "$prefix"
}

make_sysroot() {
    local suites package
    mapfile -t suites < <(own_suites deb 'bookworm(-security|-updates)?')
    fetch_lists "${suites[@]}"
    enter sysroot
    # The newest of these, and not trixie's.
    echo $'Package: *\nPin: release n=trixie\nPin-Priority: -1' >preferences
    private_apt -o Dir::Etc::preferences="$PWD/preferences" download "${sysroot_packages[@]}"
    rm -rf "${prefix:?}"/* "$prefix"/.build_*
    for package in ./*.deb; do add_to_sysroot "$package"; done
}

describe_tools() {
    # A cross compiler looks for lld only in the folders that -B names.
    ln -s "$(command -v ld.lld)" "$prefix/usr/lib/$triplet/ld.lld"
    cat >"$prefix/tools.cmake" <<END
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER $triplet-gcc)
set(CMAKE_CXX_COMPILER $triplet-g++)
END
    cat >"$prefix/tools.ini" <<END
[constants]
root = '$prefix'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
[binaries]
cpp = [$(command -v ccache >/dev/null && echo "'ccache', ")'$triplet-g++', '--sysroot=' + root]
ar = '$triplet-ar'
strip = '$triplet-strip'
pkgconfig = 'pkgconf'
[properties]
pkg_config_libdir = [root / 'usr/lib/$triplet/pkgconfig', root / 'usr/share/pkgconfig']
END
    cat >"$prefix/static.ini" <<END
[binaries]
exe_wrapper = ['qemu-aarch64-static', '-L', '/usr/$triplet']
[built-in options]
cpp_link_args = ['-static-pie', '-B' + root / 'usr/lib/$triplet', '-B' + root / 'usr/lib/gcc/$triplet/12']
END
}

stamp=$prefix/.sysroot-$(sha256sum <"${BASH_SOURCE[0]}" | cut -c 1-16)
if [ ! -e "$stamp" ]; then
    echo "Unpacking Debian's arm64 libraries" >&2
    rm -f "$prefix"/.sysroot-*
    (make_sysroot) >&2
    describe_tools
    touch "$stamp"
fi

export CMAKE_TOOLCHAIN_FILE=$prefix/tools.cmake
export MAKEFLAGS="arch=aarch64 host_cpu=aarch64 CC=$triplet-gcc AR=$triplet-ar" # ISA-L's names
meson() {
    if [ "$1" = setup ]; then set -- "$@" --cross-file "$prefix/tools.ini"; fi
    command meson "$@"
}
