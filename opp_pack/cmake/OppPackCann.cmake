#[=======================================================================[.rst:
OppPackCann
-----------

Makes the ``package`` target of a CANN repository pack with opp-pack. Include it after ``project()``.

It replaces CANN's ``set_cann_cpack_config()``, and takes the same arguments. The version is that of the staged
``version.info``. ``OPP_PACK_OPTIONS`` is a list of further words for ``opp-pack build``, and
``OPP_PACK_EXECUTABLE`` names the program.
#]=======================================================================]

include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/OppPackScript.cmake")
cmake_policy(VERSION 3.16...3.31)

if(NOT COMMAND set_cann_cpack_config)
  message(FATAL_ERROR "OppPackCann replaces set_cann_cpack_config(), which is not defined here. Include it after "
    "CANN's CMake functions. Outside a CANN repository, use OppPack.")
endif()

function(set_cann_cpack_config component)
  cmake_parse_arguments(arg
    "TGZ" "PRE_PKG;ENABLE_DEVICE;PACKAGE_TYPE;COMPUTE_UNIT;SHARE_INFO_NAME;OUTPUT;ARCHIVE_FILE_NAME" "" ${ARGN})
  if(arg_TGZ)  # a plain archive without a manifest, which stays CANN's work
    _set_cann_cpack_config(${ARGV})
    return()
  endif()
  # A repository that another one builds is packed only if a build of several repositories asks for it.
  if((ENABLE_UNIFIED_BUILD AND NOT component IN_LIST CANN_PACKAGES) OR NOT (ENABLE_UNIFIED_BUILD OR TOPLEVEL_PROJECT))
    return()
  endif()

  set(name "${component}")
  if(arg_SHARE_INFO_NAME)
    set(name "${arg_SHARE_INFO_NAME}")
  endif()
  set(out "${CMAKE_INSTALL_PREFIX}")
  if(arg_OUTPUT AND ENABLE_UNIFIED_BUILD)
    set(out "${CANN_CMAKE_DIR}/build_out")
  elseif(arg_OUTPUT)
    set(out "${arg_OUTPUT}")
  endif()
  get_filename_component(out "${out}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
  set(options run)
  if(arg_PACKAGE_TYPE STREQUAL "all")
    set(options run deb rpm)
  elseif(arg_PACKAGE_TYPE)
    string(REPLACE "," ";" options "${arg_PACKAGE_TYPE}")
  endif()
  list(TRANSFORM options PREPEND --format=)
  if(arg_COMPUTE_UNIT)
    list(APPEND options --chip-name "${arg_COMPUTE_UNIT}")
  endif()

  # No DESTDIR: CANN stages with the prefix alone, so a repository's install(CODE) may write straight there.
  _opp_pack_script(text
    STAGE "${CMAKE_BINARY_DIR}/${component}-stage" COMPONENT "${component}" PRE_PKG "${arg_PRE_PKG}"
    MANIFEST "${CMAKE_CURRENT_SOURCE_DIR}/scripts/package/${name}/${name}.xml"
    OPTIONS --arch "${CMAKE_SYSTEM_PROCESSOR}" --out "${out}" ${options} ${OPP_PACK_OPTIONS})
  # A repository may have several packages, and CPack runs one script.
  set_property(GLOBAL APPEND_STRING PROPERTY OPP_PACK_CANN_SCRIPT "${text}")
  get_property(text GLOBAL PROPERTY OPP_PACK_CANN_SCRIPT)
  set(CPACK_EXTERNAL_PACKAGE_SCRIPT "${CMAKE_BINARY_DIR}/CMakeFiles/opp-pack.cmake")
  file(WRITE "${CPACK_EXTERNAL_PACKAGE_SCRIPT}" "${text}")
  set(CPACK_GENERATOR External)
  include(CPack)
endfunction()
