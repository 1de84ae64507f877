"""Rule text: what is read must print, at any width, as text that reads back the same."""

import json
from pathlib import Path

from mutation import NUMBERS

from manylayer.language.operators import OPERATORS
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_lines, rule_text
from manylayer.language.size import size
from manylayer.language.tokens import RESERVED

MODEL = Path(__file__).parents[1] / "tests" / "formats" / "format_1.model.json"
SEEDS = [concept["rule"].encode() for concept in json.loads(MODEL.read_bytes())["concepts"]]
SIGNS = ["+", "-", "*", "/", "^", "(", ")", ",", ":", "|", "->", "==", "!=", "<", "<=", ">", ">="]
CALLS = [f"{name}(" for name in OPERATORS if name.isidentifier()]
CALLS += ["pi()", "date(2024, 2, 29)", "time(1, 15, 0)", "time(0, 0, 0.5)"]
WORDS = [*sorted(RESERVED), *SIGNS, *CALLS, *NUMBERS]
WORDS += ["`a b`", r'"\u2028\\"', "価格", "-(", "1 < qty < 2"]


def check(data: bytes, folder: Path) -> None:
    rule = parse_rule(data.decode(errors="replace"))
    assert size(rule) >= 0
    for text in (rule_text(rule), "\n".join(rule_lines(rule, 20))):
        try:
            again = parse_rule(text)
        except ValueError as error:
            raise AssertionError(text) from error
        assert again == rule, text
