"""dpkg and rpm must order versions and read requirements as CANN does."""

import operator
from functools import cache
from itertools import pairwise

import pytest

from opp_pack.engine.cann.version_info import parse_requirements
from opp_pack.engine.model.versions import parse_version
from opp_pack.formats.relations import dependencies, package_version
from tests.pipelines.projects import run
from tests.support import tool

ASCENDING = [
    "8.1.9",
    "8.2.T5",
    "8.2.RC1.alpha002",
    "8.2.RC1.beta1",
    "8.2.RC1",
    "8.2.RC1.2",
    "8.2.RC2",
    "8.2.0.alpha001",
    "8.2.0",
    "8.2.1-dev3",
    "8.2.1-alpha.1",
    "8.2.1-Beta2",
    "8.2.1-beta.10",
    "8.2.1-rc.2",
    "8.2.1rc3.dev1",
    "8.2.1-rc3",
    "8.2.1+torch2",
    "8.2.1.post1.dev2",
    "8.2.1.post1",
    "8.2.1.1",
    "8.2.2+g1-a",
    "v8.3.0-rc1",
    "8.10.0",
    "9.0.0",
]
SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


@cache
def by_dpkg(one, other):
    def holds(relation):
        return run(tool("dpkg"), "--compare-versions", one, relation, other, status=None).returncode == 0

    return -1 if holds("lt") else int(holds("gt"))


@cache
def by_rpm(one, other):
    return int(run(tool("rpm"), "--eval", f'%{{lua:print(rpm.vercmp("{one}", "{other}"))}}').stdout)


@pytest.mark.parametrize("compare", [by_dpkg, by_rpm])
def test_versions_keep_their_order(compare):
    for older, newer in pairwise(ASCENDING):
        assert parse_version(older).order() < parse_version(newer).order()
        assert compare(package_version(older), package_version(newer)) == -1, (older, newer)


@pytest.mark.parametrize("compare", [by_dpkg, by_rpm])
@pytest.mark.parametrize(
    "text", [">=8.2.0, <8.3", ">8.2", "<=8.2", "8.2.1, 9", ">8.2.1-beta.2, <=8.2.1-rc2", "8.2.RC1", ">8.2.RC1"]
)
def test_requirements_admit_the_same_versions(compare, text):
    line = f'required_package_runtime_version="{text}"'
    (requirement,), (dependency,) = parse_requirements(line), dependencies(line)
    for version in ASCENDING:
        admitted = any(
            all(SIGNS[sign](compare(package_version(version), bound), 0) for sign, bound in bounds)
            for bounds in dependency.ranges
        )
        assert admitted == requirement.admits(version), version
