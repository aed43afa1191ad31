"""--sbom, against the official schema and real libraries."""

import hashlib
import json
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.pipelines.projects import FILES, directory_at, run
from tests.support import snapshot, tool, write_tree


def bill_of(package):
    text = Path(f"{package}.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return json.loads(text)


@pytest.fixture
def libraries(tmp_path):
    """libops needs libbase, which is shipped under another file name, and libm, which is not."""
    sources = {
        "base.c": "int base(void) { return 1; }",
        "ops.c": "int base(void); double cos(double); double op(double x) { return cos(x) + base(); }",
    }
    directory, compiler = (
        write_tree(tmp_path / "c", sources),
        [tool("aarch64-linux-gnu-gcc"), "-shared", "-fPIC"],
    )
    run(*compiler, "base.c", "-Wl,-soname,libbase.so.1", "-o", "libbase.so", cwd=directory)
    run(*compiler, "ops.c", "-L.", "-lbase", "-lm", "-o", "libops.so", cwd=directory)
    return {f"files/{path.name}": path.read_bytes() for path in directory.glob("*.so")}


def test_names_the_libraries_and_packages_that_are_needed(build, libraries):
    files = {**libraries, "files/stub.so": "text", "version.info": 'required_package_runtime_version=">=9"'}
    bill = bill_of(build("run", "--sbom", arch="aarch64", files=files, body=directory_at("lib")))
    needs = {item["ref"]: set(item["dependsOn"]) for item in bill["dependencies"]}
    assert needs["file:lib/files/libops.so"] >= {"file:lib/files/libbase.so", "library:libm.so.6"}
    assert "package:runtime" in needs["package"]
    references = {component["bom-ref"] for component in bill["components"]}
    assert set().union(*needs.values()) == references
    assert "library:libbase.so.1" not in references


def test_lists_every_file_of_the_package_with_its_hash(build, tmp_path):
    package = build("deb", "--prefix", "/cann", settings="sbom = true")
    run(tool("dpkg-deb"), "--extract", package, tmp_path / "root")
    found = snapshot(tmp_path / "root/cann")
    bill = bill_of(package)
    assert {part["name"]: part["hashes"][0]["content"] for part in bill["components"]} == {
        path: digest for path, (mode, _, _, digest) in found.items() if mode.startswith("-")
    }
    assert bill["metadata"]["component"]["hashes"][0]["content"] == hashlib.sha256(package.read_bytes()).hexdigest()


def test_a_name_that_is_not_utf8_is_escaped(build):
    bill = bill_of(build("tar.zst", "--sbom", files={**FILES, "kernels/\udcff": ""}))
    assert "opp/kernels/\\udcff" in [component["name"] for component in bill["components"]]


def test_a_damaged_library_is_named(build, libraries):
    project = build.project({"files/libops.so": libraries["files/libops.so"][:100]}, directory_at("lib"))
    assert "lib/files/libops.so" in build.run(project, "--sbom", arch="aarch64", status=1).stderr
