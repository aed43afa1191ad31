import pytest
from lxml import etree

from tests.support import REPOSITORY, config

SCHEMA = REPOSITORY / "manifests/manifest.xsd"


def faults(xml):
    schema = etree.XMLSchema(etree.parse(SCHEMA))
    schema.validate(etree.fromstring(xml))
    return " ".join(error.message for error in schema.error_log)


def test_the_schema_in_the_repository_is_the_one_that_is_printed(cli):
    assert cli("schema").stdout == SCHEMA.read_text(), "opp-pack schema > manifests/manifest.xsd"


def test_the_examples_are_valid():
    assert {faults(path.read_bytes()) for path in SCHEMA.parent.rglob("*.xml")} == {""}


def test_any_spelling_that_the_reader_takes_is_valid():
    body = '<file_info install_type="run; devel;"><file value="a" optional="TRUE" subdir_mod=""/></file_info>'
    assert faults(config(body, "<copy_all> Yes </copy_all>")) == ""


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ('<dir_info><path value="a" install_mode="550"/></dir_info>', "install_mode"),
        ("<copy_all>true</copy_all>", "copy_all"),
        ('<file_info install_mod="558"/>', "558"),
        ('<file_info optional="yes"/>', "yes"),
        ('<file_info install_type="run,devel"/>', "run,devel"),
        ('<block_info><block name="A"><file_info/></block></block_info>', "file_info"),
    ],
)
def test_a_mistake_is_invalid(body, culprit):
    assert f"'{culprit}'" in faults(config(body))
