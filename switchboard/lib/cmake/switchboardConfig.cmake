# switchboard::headers is all that a library needs for zones and sb_import.
# switchboard::switchboard adds libswitchboard.so, for sb_start.
if(NOT TARGET switchboard::switchboard)
  get_filename_component(_switchboard "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
  add_library(switchboard::headers INTERFACE IMPORTED)
  set_target_properties(switchboard::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_switchboard}/include")
  add_library(switchboard::switchboard SHARED IMPORTED)
  set_target_properties(switchboard::switchboard PROPERTIES
    IMPORTED_LOCATION "${_switchboard}/lib/libswitchboard.so"
    IMPORTED_SONAME libswitchboard.so
    INTERFACE_LINK_LIBRARIES switchboard::headers)
  unset(_switchboard)
endif()
