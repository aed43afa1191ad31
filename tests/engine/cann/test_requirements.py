import pytest

from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.errors import PackError


@pytest.mark.parametrize(
    ("text", "met", "unmet"),
    [
        (">=8.5, <9.2, 10.0", ["8.5", "8.10.1", "9.1.9", "10.0.3"], ["8.4.9", "9.2.0-rc.1", "9.5", "10.1"]),
        ("<=9.1", ["9.1.7", "8"], ["9.2"]),
        (">9.1", ["9.2", "9.1.0", "9.1.RC1"], ["9.1", "9.0.9"]),
        (">9.1.0", ["9.1.1", "9.1.0.post1"], ["9.1.0", "9.1.0.alpha001"]),
        ("8.3.RC1", ["8.3.RC1", "8.3.RC1.alpha002", "8.3.rc1.2"], ["8.3.RC2", "8.3.RC10", "8.3.0", "8.3.0rc1"]),
        (">=8.5.0", ["8.5.0.alpha001", "8.5"], ["8.5.RC1"]),
        ("<8, >=9", ["7.1", "9.1"], ["8.5"]),
        (">=8.5, 10.0, <9.2", ["8.6", "10.0.1"], ["8.4", "9.3"]),
        ("8.0, 9.0", ["8.0.1", "9.0"], ["8.5"]),
        (">=1, <2, >=3, <4", ["1.5", "3.5"], ["2.5", "4"]),
        (">= 8.2.RC1", ["8.2.RC1.alpha002", "8.2.RC2", "8.2.0"], ["8.2.T5", "8.1"]),
    ],
)
def test_ranges(text, met, unmet):
    (requirement,) = parse_requirements(f'Version=1\r\nrequired_package_runtime_version="{text}"\r\n')
    assert [version for version in met + unmet if requirement.admits(version)] == met


def test_a_requirement_that_cannot_be_read_is_an_error():
    with pytest.raises(PackError, match=r'cannot read "~8\.5"'):
        parse_requirements("required_package_runtime_version=~8.5")


def test_requirements_hold_in_both_directions(machine, packages):
    needy = packages.release({"version.info": 'required_package_ge_compiler_version=">=2, <3"'})
    machine.install(needy)
    assert machine.said == ["warning: ops 1.0.0 requires ge_compiler >=2, <3, which is not installed yet"]
    too_new = packages.release({"opp/a": ""}, "3.0", "ge-compiler")
    with pytest.raises(PackError, match=r"ops 1\.0\.0 requires ge_compiler >=2, <3, but this is 3\.0"):
        machine.install(too_new)
    machine.install(too_new, force=True)
    machine.uninstall()
    with pytest.raises(PackError, match=r"requires ge_compiler >=2, <3, but 3\.0 is installed"):
        machine.install(needy)
    machine.install(packages.release({"opp/a": ""}, "2.9", "ge-compiler"), force=True)
    assert machine.install(needy).action == "install"
