# The architectures that every execution test is simulated for.
set(TILE_SIMULATED_ARCHITECTURES sm_80 sm_90a sm_100a sm_120a)

configure_file(site.json.in site.json @ONLY)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ${LLVM_TOOLS_BINARY_DIR}/lit ${PROJECT_BINARY_DIR}/bin/lit SYMBOLIC)
