"""The CMake modules, on small real projects, with today's CMake and with the oldest that they support."""

import json
import os
import sys
import tarfile

import pytest

from tests.pipelines.projects import run
from tests.support import config, tool, write_tree

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.16)
        project(ops VERSION 1.2.3 LANGUAGES C)
        include(OppPack)
        opp_pack_add_package(pack MANIFEST ops.xml FORMATS tar.gz deb OPTIONS --sbom)
        opp_pack_add_package(headers ALL MANIFEST ops.xml COMPONENT headers VERSION 2.0-rc1
                             FORMATS tar.gz OUTPUT_DIRECTORY only-headers)
        add_subdirectory(src)
        add_library(never_built EXCLUDE_FROM_ALL src/broken.c)
        add_library(only_flags INTERFACE)
        add_custom_target(never_run COMMAND false)
    """,
    "src/CMakeLists.txt": """
        add_library(ops SHARED ops.c)
        install(TARGETS ops DESTINATION files)
        install(FILES ops.h DESTINATION files COMPONENT headers)
        if(EXTRA)
          install(FILES ops.c DESTINATION files)
        endif()
    """,
    "src/ops.c": "int add(int a, int b) { return a + b; }\n",
    "src/ops.h": "int add(int a, int b);\n",
    "src/broken.c": "#error\n",
    "ops.xml": config('<file_info install_path="$(TARGET_ENV)"><file value="files"/></file_info>'),
    "aarch64.cmake": """
        set(CMAKE_SYSTEM_NAME Linux)
        set(CMAKE_SYSTEM_PROCESSOR aarch64)
        set(CMAKE_FIND_ROOT_PATH /usr/aarch64-linux-gnu)
        set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)
    """,
}


# The stand-in for CANN's functions has only what a repository sees of them.
CANN_REPOSITORY = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.16)
        set(TOPLEVEL_PROJECT ON)
        function(set_cann_cpack_config)
          message(STATUS "CANN packs ${ARGV}")
        endfunction()
        project(math VERSION 1.0.0 LANGUAGES NONE)
        include(OppPackCann)
        add_custom_target(built ALL COMMAND ${CMAKE_COMMAND} -E touch built.h)
        install(FILES ${CMAKE_BINARY_DIR}/built.h DESTINATION files COMPONENT ops-math)
        install(FILES version.info DESTINATION share/info/ops_math COMPONENT ops-math)
        install(FILES version.info DESTINATION . COMPONENT tools)
        install(FILES tool.sh DESTINATION files COMPONENT tools)
        set_cann_cpack_config(ops-math ENABLE_DEVICE ${UNSET} COMPUTE_UNIT ascend910b SHARE_INFO_NAME ops_math
                              PACKAGE_TYPE "${PACKAGE_TYPE}")
        set_cann_cpack_config(tools PACKAGE_TYPE tar.gz PRE_PKG ${CMAKE_SOURCE_DIR}/before.cmake)
        set_cann_cpack_config(samples TGZ)
    """,
    "version.info": "Version=9.1.0\n",
    "tool.sh": "",
    "before.cmake": 'file(WRITE "${CANN_PACKAGE_DIR}/files/${component}.txt" "")',
    **{
        f"scripts/package/{name}/{name}.xml": PROJECT["ops.xml"].replace("<func_name>ops<", f"<func_name>{name}<")
        for name in ("ops_math", "tools")
    },
}


@pytest.fixture(params=["cmake", "cmake-3.16"])
def cmake(request, cli, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path}

    def call(*words, status=0):
        return run(tool(request.param), *words, cwd=tmp_path, env=environment, status=status)

    def configure(*words, status=0):
        modules = f"-DCMAKE_MODULE_PATH={cli('cmake-dir').stdout.strip()}"
        return call(
            "-S",
            "my ops",
            "-B",
            "my build",
            modules,
            f"-DCMAKE_MAKE_PROGRAM={tool('make')}",
            *words,
            status=status,
        )

    call.configure = configure
    return call


def files_in(package):
    with tarfile.open(package) as members:
        return {
            os.path.basename(member.name): members.extractfile(member).read()
            for member in members
            if member.isfile() and member.name.partition("/")[0].endswith("-linux")
        }


def test_one_target_compiles_stages_and_packs(cmake, tmp_path):
    compiler = f"-DCMAKE_C_COMPILER={tool('aarch64-linux-gnu-gcc')}"
    source, dist = write_tree(tmp_path / "my ops", PROJECT), tmp_path / "my build/dist"
    cmake.configure(f"-DCMAKE_TOOLCHAIN_FILE={source}/aarch64.cmake", compiler, "-DEXTRA=ON")
    cmake("--build", "my build", "--target", "pack")
    files = files_in(dist / "ops_1.2.3_linux-aarch64.tar.gz")
    assert set(files) == {"libops.so", "ops.h", "ops.c"}
    assert int.from_bytes(files["libops.so"][18:20], "little") == 183  # EM_AARCH64
    assert json.loads((dist / "ops_1.2.3_linux-aarch64.deb.cdx.json").read_text())["components"]

    cmake.configure("-DEXTRA=OFF", "-DCMAKE_BUILD_TYPE=Release")
    cmake("--build", "my build", "--target", "all", "pack")
    assert set(files_in(dist / "ops_1.2.3_linux-aarch64.tar.gz")) == {"libops.so", "ops.h"}
    assert set(files_in(dist.parent / "only-headers/ops_2.0-rc1_linux-aarch64.tar.gz")) == {"ops.h"}


def test_a_staged_version_counts_more_than_the_projects(cmake, tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(ops VERSION 1.0.0 LANGUAGES NONE)
        add_subdirectory(src)
        add_custom_target(built ALL COMMAND ${CMAKE_COMMAND} -E touch built.h)
        install(FILES ${CMAKE_BINARY_DIR}/built.h DESTINATION files)
        install(FILES version.info DESTINATION share/info/ops)
    """
    inner = """
        include(OppPack)
        opp_pack_add_package(pack MANIFEST ../ops.xml ARCH aarch64 FORMATS tar.gz
                             OUTPUT_DIRECTORY [[../"a" ${b} $<1:c>]])
    """
    files = {"CMakeLists.txt": lists, "src/CMakeLists.txt": inner, "version.info": "Version=9.1.0\n"}
    write_tree(tmp_path / "my ops", {**PROJECT, **files})
    cmake.configure()
    cmake("--build", "my build", "--target", "pack")
    assert set(files_in(tmp_path / 'my build/"a" ${b} c/ops_9.1.0_linux-aarch64.tar.gz')) == {"built.h"}


def test_a_vendors_project_needs_no_manifest(cmake, tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.16)
        project(opp VERSION 1.2.0 LANGUAGES NONE)
        install(FILES src/ops.h DESTINATION packages/vendors/acme/op_api/include)
        include(OppPack)
        opp_pack_add_package(pack ARCH aarch64 FORMATS run)
    """
    write_tree(tmp_path / "my ops", {**PROJECT, "CMakeLists.txt": lists})
    cmake.configure()
    cmake("--build", "my build", "--target", "pack")
    run("sh", tmp_path / "my build/dist/acme_1.2.0_linux-aarch64.run", f"--install-path={tmp_path}/opp")
    assert (tmp_path / "opp/vendors/acme/op_api/include/ops.h").read_text() == PROJECT["src/ops.h"]


def test_one_include_takes_over_the_package_target_of_a_cann_repository(cmake, tmp_path):
    source, out = write_tree(tmp_path / "my ops", CANN_REPOSITORY), tmp_path / "build_out"
    configured = cmake.configure(f"-DCMAKE_INSTALL_PREFIX={out}")
    assert [line for line in configured.stdout.splitlines() if "CANN packs" in line] == ["-- CANN packs samples;TGZ"]
    cmake("--build", "my build", "--target", "package")
    end = f"9.1.0_linux-{os.uname().machine}"
    assert {path.name for path in out.glob("*_linux-*")} == {f"910b-ops_math_{end}.run", f"tools_{end}.tar.gz"}
    assert set(files_in(out / f"tools_{end}.tar.gz")) == {"tool.sh", "tools.txt"}

    cmake.configure("-DPACKAGE_TYPE=deb,tar.gz", "-DOPP_PACK_OPTIONS=--sbom")
    cmake("--build", "my build", "--target", "package")
    assert set(files_in(out / f"910b-ops_math_{end}.tar.gz")) == {"built.h"}
    assert list(out.glob("*.deb.cdx.json"))

    (source / "version.info").write_text("Version=none\n")
    failed = cmake("--build", "my build", "--target", "package", status=2)
    assert "opp-pack build failed" in failed.stderr


def test_the_module_for_cann_repositories_says_where_it_belongs(cmake, tmp_path):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(ops NONE)\ninclude(OppPackCann)\n"
    write_tree(tmp_path / "my ops", {"CMakeLists.txt": lists})
    assert "set_cann_cpack_config()" in cmake.configure(status=1).stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("MANIFEST missing.xml", "MANIFEST must name a file"),
        ("MANIFEST ops.xml FORMAT run", "unknown arguments"),
    ],
)
def test_a_wrong_call_fails_when_configuring(cmake, tmp_path, arguments, message):
    lists = f"project(ops NONE)\ninclude(OppPack)\nopp_pack_add_package(pack {arguments})\n"
    write_tree(tmp_path / "my ops", {**PROJECT, "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\n" + lists})
    assert message in cmake.configure(status=1).stderr
