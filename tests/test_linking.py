import random
import subprocess
from contextlib import suppress

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.linking import Linking, newest, parse_exports, parse_linking
from tests.support import tool

SOURCE = b"""
int puts(const char *); int data = 1;
int shown(void) { return puts("x"); }
__attribute__((weak)) int weak(void) { return 1; }
__attribute__((visibility("hidden"))) int hidden(void) { return 2; }
"""


@pytest.fixture(scope="module", params=["gnu", "sysv"])
def library(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("linking")
    (directory / "map").write_text("ACME_1.2 { global: *; };")
    options = (
        f"-Wl,-soname,liba.so.1,-rpath,$ORIGIN,--enable-new-dtags,--version-script=map,--hash-style={request.param}"
    )
    subprocess.run([tool("gcc"), "-shared", "-fPIC", "-xc", "-", options], input=SOURCE, cwd=directory, check=True)
    return directory / "a.out"


def test_names_paths_and_versions_are_read_from_a_file_or_bytes(library):
    with library.open("rb") as file:
        linking = parse_linking(file, "a")
    assert linking == parse_linking(library.read_bytes(), "a")
    assert linking[:4] == ("liba.so.1", ("libc.so.6",), "$ORIGIN", "")
    assert "ACME_1.2" in linking.defined_versions
    assert ("libc.so.6", f"GLIBC_{linking.requires('GLIBC')}") in linking.required_versions
    assert linking.requires("GLIBCXX") == ""


def test_only_defined_visible_functions_are_exports(library):
    assert parse_exports(library.read_bytes(), "a") - {"_init", "_fini"} == {"shown", "weak"}


def test_versions_are_ordered_by_number():
    assert newest(["GLIBC_2.9", "GLIBC_2.34", "GLIBC_PRIVATE", "GLIBCXX_3.4"], "GLIBC") == "2.34"


def test_text_is_no_library():
    assert (parse_linking(b"stub", "a"), parse_exports(b"", "a")) == (Linking(), frozenset())


def test_damage_gives_only_our_error(library):
    content, chance = library.read_bytes(), random.Random(1)
    with pytest.raises(PackError, match="a is a damaged ELF file"):
        parse_linking(content[:1000], "a")
    for _ in range(60):
        damaged = bytearray(content)
        for _ in range(12):
            damaged[chance.randrange(1400)] = chance.randrange(256)
        for parse in (parse_linking, parse_exports):
            with suppress(PackError):
                parse(bytes(damaged), "a")
