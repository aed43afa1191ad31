#[=======================================================================[.rst:
OppPack
-------

Adds a target that builds the project, stages it with ``cmake --install`` and packs it with opp-pack::

  opp_pack_add_package(<target> MANIFEST <file> [ALL]
                       [VERSION <version>] [ARCH <arch>] [FORMATS <format>...]
                       [COMPONENT <component>] [OUTPUT_DIRECTORY <directory>] [OPTIONS <word>...])

``VERSION`` defaults to the project's, ``ARCH`` to ``CMAKE_SYSTEM_PROCESSOR``, and ``OUTPUT_DIRECTORY`` to
``dist`` in the current binary directory. ``OPTIONS`` go to ``opp-pack build`` as they are.
``OPP_PACK_EXECUTABLE`` names the program.
#]=======================================================================]

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "OppPack needs CMake 3.19 or newer")
endif()
cmake_policy(VERSION 3.19...3.31)

function(opp_pack_add_package target)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALL" "MANIFEST;VERSION;ARCH;COMPONENT;OUTPUT_DIRECTORY" "FORMATS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "opp_pack_add_package: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  get_filename_component(manifest "${arg_MANIFEST}" ABSOLUTE)
  if(NOT EXISTS "${manifest}" OR IS_DIRECTORY "${manifest}")
    message(FATAL_ERROR "opp_pack_add_package: MANIFEST must name a file, and \"${arg_MANIFEST}\" is none")
  endif()
  # It runs on the build machine, so a cross toolchain's root is the wrong place to look.
  find_program(OPP_PACK_EXECUTABLE opp-pack NO_CMAKE_FIND_ROOT_PATH DOC "The opp-pack program")
  if(NOT OPP_PACK_EXECUTABLE)
    message(FATAL_ERROR "opp_pack_add_package: opp-pack is not on PATH; set OPP_PACK_EXECUTABLE")
  endif()

  if(NOT DEFINED arg_VERSION)
    set(arg_VERSION "${PROJECT_VERSION}")
  endif()
  if(NOT DEFINED arg_ARCH)
    set(arg_ARCH "${CMAKE_SYSTEM_PROCESSOR}")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY dist)
  endif()
  get_filename_component(out "${arg_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  set(stage "${CMAKE_CURRENT_BINARY_DIR}/${target}-stage")

  set(all "")
  if(arg_ALL)
    set(all ALL)
  endif()
  set(component "")
  if(DEFINED arg_COMPONENT)
    set(component --component "${arg_COMPONENT}")
  endif()
  set(version "")
  if(NOT arg_VERSION STREQUAL "")
    set(version --version "${arg_VERSION}")
  endif()
  list(TRANSFORM arg_FORMATS PREPEND --format=)

  # The staging tree starts empty, so that what is no longer installed is no longer shipped.
  # With DESTDIR, an absolute DESTINATION lands in it too, and not on the build machine.
  add_custom_target(${target} ${all}
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${stage}"
    COMMAND "${CMAKE_COMMAND}" -E env "DESTDIR=${stage}"
            "${CMAKE_COMMAND}" --install "${CMAKE_BINARY_DIR}" --prefix /
            "$<$<BOOL:$<CONFIG>>:--config;$<CONFIG>>" ${component}
    COMMAND "${OPP_PACK_EXECUTABLE}" build "${manifest}" --from "${stage}" --arch "${arg_ARCH}" --out "${out}"
            ${version} ${arg_FORMATS} ${arg_OPTIONS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Packing ${arg_MANIFEST}"
    COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)
  set_property(TARGET ${target} PROPERTY OPP_PACK_PACKAGE TRUE)
  # No target can depend on `all`, so this one depends on its members, once they are all known.
  # A deferred call reads its variables late, and EVAL puts the target's name in now.
  set(top [["${CMAKE_SOURCE_DIR}"]])
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY ${top} CALL _opp_pack_depend_on_all ${target} ${top})")
endfunction()

function(_opp_pack_depend_on_all package directory)
  get_property(excluded DIRECTORY "${directory}" PROPERTY EXCLUDE_FROM_ALL)
  if(excluded)
    return()
  endif()
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(excluded TARGET ${target} PROPERTY EXCLUDE_FROM_ALL)
    get_property(is_package TARGET ${target} PROPERTY OPP_PACK_PACKAGE)
    if(NOT excluded AND NOT is_package)
      add_dependencies(${package} ${target})
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _opp_pack_depend_on_all(${package} "${subdirectory}")
  endforeach()
endfunction()
