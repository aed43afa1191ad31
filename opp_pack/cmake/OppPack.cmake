#[=======================================================================[.rst:
OppPack
-------

Adds a target that builds the project, stages it with ``cmake --install`` and packs it with opp-pack::

  opp_pack_add_package(<target> [MANIFEST <file>] [ALL]
                       [VERSION <version>] [ARCH <arch>] [FORMATS <format>...]
                       [COMPONENT <component>] [OUTPUT_DIRECTORY <directory>] [OPTIONS <word>...])

Without ``MANIFEST``, the package has the vendors that the project installs. ``VERSION`` defaults to that of a
staged ``version.info``, and else to the project's. ``ARCH`` defaults to ``CMAKE_SYSTEM_PROCESSOR``, and
``OUTPUT_DIRECTORY`` to ``dist`` in the current binary directory. ``OPTIONS`` go to ``opp-pack build`` as they are.
``OPP_PACK_EXECUTABLE`` names the program.
#]=======================================================================]

include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/OppPackScript.cmake")
cmake_policy(VERSION 3.16...3.31)

function(opp_pack_add_package target)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALL" "MANIFEST;VERSION;ARCH;COMPONENT;OUTPUT_DIRECTORY" "FORMATS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "opp_pack_add_package: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(manifest "")
  if("MANIFEST" IN_LIST ARGN)
    get_filename_component(manifest "${arg_MANIFEST}" ABSOLUTE)
    if(NOT EXISTS "${manifest}" OR IS_DIRECTORY "${manifest}")
      message(FATAL_ERROR "opp_pack_add_package: MANIFEST must name a file, and \"${arg_MANIFEST}\" is none")
    endif()
  endif()
  if(NOT DEFINED arg_ARCH)
    set(arg_ARCH "${CMAKE_SYSTEM_PROCESSOR}")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY dist)
  endif()
  get_filename_component(out "${arg_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  list(TRANSFORM arg_FORMATS PREPEND --format=)
  set(all "")
  if(arg_ALL)
    set(all ALL)
  endif()

  _opp_pack_script(text USE_DESTDIR
    STAGE "${CMAKE_CURRENT_BINARY_DIR}/${target}-stage" COMPONENT "${arg_COMPONENT}" MANIFEST "${manifest}"
    VERSION "${arg_VERSION}" DEFAULT_VERSION "${PROJECT_VERSION}"
    OPTIONS --arch "${arg_ARCH}" --out "${out}" ${arg_FORMATS} ${arg_OPTIONS})
  set(script "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}-opp-pack-$<CONFIG>.cmake")
  file(GENERATE OUTPUT "${script}" CONTENT "set(CPACK_BUILD_CONFIG \"$<CONFIG>\")\n${text}")
  add_custom_target(${target} ${all}
    COMMAND "${CMAKE_COMMAND}" -P "${script}"
    COMMENT "Packing with opp-pack"
    USES_TERMINAL VERBATIM)

  # No target can depend on `all`, so the packages depend on its members, once those are all known.
  get_property(is_arranged GLOBAL PROPERTY OPP_PACK_PACKAGES SET)
  set_property(GLOBAL APPEND PROPERTY OPP_PACK_PACKAGES ${target})
  if(is_arranged)
    return()
  elseif(CMAKE_VERSION VERSION_LESS 3.19)
    variable_watch(CMAKE_CURRENT_LIST_DIR _opp_pack_on_list_directory)
  else()
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _opp_pack_depend_on_all "${CMAKE_SOURCE_DIR}")
  endif()
endfunction()

# Before 3.19 no call can be deferred. But those releases empty this variable when the top CMakeLists.txt ends.
function(_opp_pack_on_list_directory variable access value)
  if(access STREQUAL "MODIFIED_ACCESS" AND value STREQUAL "" AND CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
    _opp_pack_depend_on_all("${CMAKE_SOURCE_DIR}")
  endif()
endfunction()

function(_opp_pack_depend_on_all directory)
  get_property(excluded DIRECTORY "${directory}" PROPERTY EXCLUDE_FROM_ALL)
  if(excluded)
    return()
  endif()
  get_property(packages GLOBAL PROPERTY OPP_PACK_PACKAGES)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type STREQUAL "INTERFACE_LIBRARY" AND CMAKE_VERSION VERSION_LESS 3.19)
      continue()  # it builds nothing, and to ask for its properties is an error
    endif()
    get_property(excluded TARGET ${target} PROPERTY EXCLUDE_FROM_ALL)
    if(NOT excluded AND NOT target IN_LIST packages)
      foreach(package IN LISTS packages)
        add_dependencies(${package} ${target})
      endforeach()
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _opp_pack_depend_on_all("${subdirectory}")
  endforeach()
endfunction()
