import json
import sys

import pytest

from ctxproxy import jsonio


@pytest.mark.parametrize("number", [2**63, 2**64, -(2**63), -(2**63) - 1, 10**30, 10**400, 1e30])
@pytest.mark.parametrize("wrap", [lambda each: each, lambda each: {"digits": "1" * 30, "deep": [[{"n": each}]]}])
def test_a_large_number_keeps_its_value_and_its_type(number, wrap):
    assert repr(jsonio.loads(json.dumps(wrap(number)))) == repr(wrap(number))


@pytest.mark.parametrize("neighbour", ['"plain"', r'"\ud83d"'])
def test_a_number_past_the_largest_float_can_be_written_and_read_again(neighbour):
    value = jsonio.loads(f"[1e999, -1e999, {neighbour}]")
    assert jsonio.loads(jsonio.dumps(value))[:2] == [sys.float_info.max, -sys.float_info.max]
