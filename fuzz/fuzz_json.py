"""JSON and JSON Lines, held to the same as ARFF."""

from fuzz_arff import check
from mutation import JSON

__all__ = ["SEEDS", "WORDS", "check"]

SEEDS = [
    b'{"a": 1.5, "b": {"c": true}}\n{"a": null, "d": ["x", {"e": 1}]}\n',
    b'{"count": 2, "rows": [{"a": "x"}, {"a": "y"}]}',
    b'{"columns": ["a", "b"], "data": [[1, 2], [3, 4]]}',
    b'{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}',
    b'{"a": [1, 2], "b": ["x", "y"]}',
]
WORDS = [*JSON, *"{}[]:,\n", r'"\ud800"', "NaN"]
