import json

import pytest

from opp_pack.engine.model.columns import Computed, dump


@pytest.mark.parametrize("length", [0, 1, 30, 31, 5000, 5001, 10_001])
def test_the_pieces_of_a_document_are_its_json(length):
    numbers = list(range(length))
    plain = {"list": numbers, "nested": [("é\udc80", numbers, None), {}], "by name": dict.fromkeys(map(str, numbers))}
    whole = json.dumps(plain | {"computed": list(map(str, numbers))}, separators=(",", ":"))
    assert b"".join(dump(plain | {"computed": Computed(str, numbers)})).decode() == whole
