if(TILEBENCH_TESTS)
  tilebench_add_subdirectories(.)
endif()
