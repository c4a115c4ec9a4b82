# shellcheck shell=bash disable=SC2154,SC2034 # Its variables come from common.sh, and go to the scripts.
# The toolchain for binaries that run on glibc 2.28: conda-forge's GCC, sysroot and libraries. Source it after common.sh.

portable=$cache/portable
portable_cxx=$portable/bin/x86_64-conda-linux-gnu-g++

# Sets the array portable_options to the options that make CMake build with it.
need_portable_toolchain() {
    # Other builds of libsqlite need ICU, which is larger than all the rest.
    conda_environment "$portable" gxx_linux-64=13 sysroot_linux-64=2.28 cli11=2.7 elfutils=0.194 fmt=12.2 gmock \
        'libsqlite=3.54.1=h0737f62*' liblzma-devel nlohmann_json=3.12 simdjson=4.6 utfcpp xxhash=0.8 zlib=1.3 zstd=1.5
    # This compiler would write its own folder into every binary's RPATH.
    sed -i 's/%{!static:-rpath [^}]*}//' "$portable"/lib/gcc/*/*/specs
    collect_licences bzip2 cli11 elfutils fmt liblzma libsqlite libzlib nlohmann_json simdjson utfcpp xxhash zstd

    # An older system's C++ runtime lacks what C++20 needs, so each binary has its own, and keeps it to itself.
    local link="-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,-rpath-link,$portable/lib"
    portable_options=("-DCMAKE_CXX_COMPILER=$portable_cxx" "-DCMAKE_PREFIX_PATH=$portable"
        -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS="$link" -DWARPGLASS_GUI=OFF
        # conda-forge has no libiberty with headers. The system's is plain C that needs nothing new.
        "-DWARPGLASS_IBERTY=$(c++ -print-file-name=libiberty.a)" -DWARPGLASS_IBERTY_INCLUDE=/usr/include/libiberty
        "-DWARPGLASS_THIRD_PARTY_LICENCES=$portable/licences")
}

# collect_licences PACKAGE...: gathers their licences and versions in $portable/licences, for the packages to carry.
collect_licences() {
    [[ -s $portable/licences/VERSIONS ]] && return
    mkdir -p "$portable/licences"
    python3 - "$portable" "$@" <<'PYTHON' || die "the licences of the portable toolchain's libraries were not found"
import json, pathlib, shutil, sys

prefix = pathlib.Path(sys.argv[1])
packages = {p["name"]: p for p in (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json"))}
versions = ""
for package in (packages[name] for name in sys.argv[2:]):
    versions += "{name} {version} ({license}), from conda-forge\n".format(**package)
    texts = pathlib.Path(package["extracted_package_dir"], "info/licenses")
    if texts.exists():
        shutil.copytree(texts, prefix / "licences" / package["name"], dirs_exist_ok=True)
(prefix / "licences/VERSIONS").write_text(versions)
PYTHON
}

# build_portable TARGET...: builds in build/portable.
build_portable() {
    need_portable_toolchain
    local build=$root/build/portable
    configure -B "$build" --log-level=NOTICE --no-warn-unused-cli -DWARPGLASS_TESTS=OFF -DWARPGLASS_WERROR=ON \
        "${portable_options[@]}"
    compile "$@"
}

# conda_python VERSION: prints the path of that Python, which runs on any glibc that the wheels do.
conda_python() {
    conda_environment "$cache/conda-python-$1" "python=$1" pip
    echo "$cache/conda-python-$1/bin/python"
}
