from itertools import pairwise

import pytest
from hypothesis import given, strategies
from packaging.version import Version

from opp_pack.engine.model.errors import PackError
from opp_pack.engine.model.versions import check_version, parse_version

PEP_440 = strategies.from_regex(r"(1!)?[01](\.[0-2]){0,3}((a|b|rc)[012])?(\.post[012])?(\.dev[012])?", fullmatch=True)


def order(text):
    check_version(text)
    return parse_version(text).order()


def test_canns_names_are_ordered():
    names = "8.2.RC1.alpha002 8.2.RC1.beta1 8.2.RC1 8.2.RC2 8.2.RC10 8.2.0.dev1 8.2.0.alpha001 8.2.0 8.10 9.0.0-beta.2"
    ordered = [*names.split(), "9.0.0-beta.10", "9.0.0"]
    assert all(order(older) < order(newer) for older, newer in pairwise(ordered))


@given(PEP_440, PEP_440)
def test_python_versions_are_ordered_as_pip_orders_them(one, other):
    assert (order(one) < order(other)) == (Version(one) < Version(other))


@pytest.mark.parametrize("one, other", [("8.2.rc1", "8.2.RC1"), ("v9.1.0-rc1+build", "9.1-rc.1"), ("1b2", "1-beta.2")])
def test_a_version_has_several_spellings(one, other):
    assert order(one) == order(other)


@pytest.mark.parametrize("text", ["latest", "", "9.1.0 final", "9..1", "9.1.", "@VERSION@", "1$(x)", "1+", "\uff19.1"])
def test_other_text_is_no_version(text):
    with pytest.raises(PackError, match="is not a version"):
        check_version(text)
