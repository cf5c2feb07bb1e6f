find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE graphfuse::api GTest::gmock_main)
graphfuse_compile_options(unit_tests)
# The tests' own code takes no time to run, and far longer to optimize.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE GRAPHFUSE_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
gtest_discover_tests(unit_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)

# Each file under passes/ is a test, so a new one has to be discovered.
file(GLOB pass_tests CONFIGURE_DEPENDS passes/*.gf)
set_target_properties(unit_tests PROPERTIES LINK_DEPENDS "${pass_tests}")

add_subdirectory(kernels)
if(GRAPHFUSE_CUDA)
  add_subdirectory(cuda)
endif()
