"""The CMake module, on a small real project that is cross-compiled for aarch64."""

import json
import os
import sys
import tarfile

import pytest

from tests.pipelines.projects import run
from tests.support import config, tool, write_tree

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.19)
        project(ops VERSION 1.2.3 LANGUAGES C)
        include(OppPack)
        opp_pack_add_package(pack MANIFEST ops.xml FORMATS tar.gz deb OPTIONS --sbom)
        opp_pack_add_package(headers ALL MANIFEST ops.xml COMPONENT headers VERSION 2.0-rc1
                             FORMATS tar.gz OUTPUT_DIRECTORY only-headers)
        add_subdirectory(src)
        add_library(never_built EXCLUDE_FROM_ALL src/broken.c)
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


@pytest.fixture
def cmake(cli, tmp_path):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path}

    def call(*words, status=0):
        return run(tool("cmake"), *words, cwd=tmp_path, env=environment, status=status)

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
            if member.isfile() and member.name.startswith("aarch64-linux/")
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


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("MANIFEST missing.xml", "MANIFEST must name a file"),
        ("MANIFEST ops.xml FORMAT run", "unknown arguments"),
    ],
)
def test_a_wrong_call_fails_when_configuring(cmake, tmp_path, arguments, message):
    lists = f"project(ops NONE)\ninclude(OppPack)\nopp_pack_add_package(pack {arguments})\n"
    write_tree(tmp_path / "my ops", {**PROJECT, "CMakeLists.txt": "cmake_minimum_required(VERSION 3.19)\n" + lists})
    assert message in cmake.configure(status=1).stderr
