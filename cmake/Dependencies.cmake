find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(xxhash REQUIRED libxxhash) # Used inline: the injected library must need no shared library.
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
find_library(WARPGLASS_IBERTY libiberty.a REQUIRED) # For its demangler, which has no limit on a name's length.

include(Nvidia)
