"""Seeking in a member that is too large to hold in memory."""

import random

import pytest

from opp_pack import seekable
from opp_pack.project import Project
from opp_pack.sources.opening import open_source
from opp_pack.sources.options import SourceOptions
from tests.sources.builders import stock, vendor, wheel
from tests.support import SILENT


@pytest.mark.parametrize("pack", [wheel, stock])
def test_any_order_of_reads_gives_the_content(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(seekable, "_KEPT_BYTES", 100_000)
    chance = random.Random(0)
    content = chance.randbytes(3_000_000)
    path = pack(tmp_path / "a", vendor("packages/vendors/acme") | {"packages/vendors/acme/big": content})
    with open_source(str(path), SourceOptions(), Project(), SILENT) as source:
        (entry,) = filter(seekable.is_streamed, source.declarations())
        with seekable.open_content(entry) as file:
            for position in [len(content) - 1, 0, len(content) + 1, *chance.sample(range(len(content)), 30)]:
                size = chance.choice([1, 9000, 700_000])
                file.seek(position)
                assert file.read(size) == content[position : position + size]
            file.seek(5)
            assert file.read(5) + file.read() == content[5:]
