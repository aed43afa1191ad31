import json

import pytest

from opp_pack.engine.model.errors import PackError
from opp_pack.ops.readers.kernel_index import read_kernel_index


def test_an_entry_gives_its_kernels_and_their_combinations():
    inputs = [{"name": "x", "paramType": "required"}, {"name": "bias", "paramType": "optional"}]
    keys = ["Scale/d=0,p=0/1,2/0,2", "Scale/d=1,p=0/1,2/0,2"]
    entry = {
        "params": {"inputs": inputs, "outputs": [{"name": "y", "paramType": "required"}]},
        "binaryList": [{"simplifiedKey": keys, "binPath": "chip/scale/a.o"}],
    }
    read = read_kernel_index(json.dumps({"Scale": entry}).encode(), "index.json")["Scale"]
    [kernel] = read.kernels
    assert read.ports == ("x", "y")
    assert (kernel.bin_path, kernel.json_path, kernel.combinations) == ("chip/scale/a.o", "", {("1,2", "0,2")})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"Scale": {"binary', "not valid JSON"),
        ("[]", "not a kernel index"),
        ('{"Scale": 1}', "Scale: the entry is not an object"),
        ('{"Scale": {"binaryList": [1]}}', "Scale: binaryList is not a list of objects"),
        ('{"Scale": {"binaryList": [{}]}}', "Scale: a kernel has no binPath"),
    ],
)
def test_a_broken_index_is_refused_with_the_cause(content, message):
    with pytest.raises(PackError, match=message):
        read_kernel_index(content.encode(), "index.json")
