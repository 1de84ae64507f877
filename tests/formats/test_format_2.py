"""A model of format 2, as it was first written. It is never written again."""

import hashlib
from pathlib import Path

import manylayer

MODEL = Path(__file__).with_name("format_2.model.json")
DIGEST = "1b5bf91d9fa05503"


def test_the_file_is_untouched():
    assert hashlib.sha256(MODEL.read_bytes()).hexdigest()[:16] == DIGEST


def test_it_remembers_its_notation_labels_blanks_and_keys(tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "id;day;zone;price;qty;fee;total\n"
        "A1;04/03/2024;north;1,250 €;2;5;2,5 €\n"
        "A2;05/03/2024;moon;2,000 €;;9;4 €\n"
        "A1;06/03/2024;south;3,000 €;1;0;3 €\n",
        "utf-8",
    )
    network = manylayer.load(MODEL)
    assert network.concepts["total"]["given"]
    faults = network.check(path, keys="id")
    assert faults.select("row", "column").rows() == [(2, "qty"), (3, "id")]
