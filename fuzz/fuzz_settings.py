"""Settings and layers files, each read and then held against a table's columns."""

from pathlib import Path

import fuzz_rules
from mutation import JSON

from manylayer.online.layers import resolve
from manylayer.tables.column import Field, Kind
from manylayer.tables.table import read_table
from manylayer.training.layers_file import read_layers
from manylayer.training.settings import expected_fields, knowledge_of, read_settings

FIELDS = [
    *(Field(name, Kind.NUMBER) for name in ("net", "tax", "total")),
    Field("size", Kind.CATEGORY, ("L", "S")),
    Field("paid", Kind.FLAG, spelling=(0, 1)),
    Field("sent", Kind.DATE),
]
TABLE = read_table({"net": [1.5], "size": ["L"], "paid": [1], "sent": ["2024-02-29"]})
SEEDS = [
    b'[size]\norder = ["S", "L"]\n[total]\nrule = "net + tax"\nforbidden = "s*"\n',
    b'paid = {kind = "yes/no", required = ["total"]}\ntax.rule = "0.2 * net"\nid.kind = "number"\n',
    b'layers = [["tax"], "t*l", {paid = ["total", "s*"]}]\n',
    b'[[layers]]\ntax = ["net"]\n[[layers]]\ntotal = ["net", "tax"]\n[[layers]]\npaid = "*"\n',
]
WORDS = [*JSON, *fuzz_rules.WORDS, "nan", "2024-02-29", '"*"', '"[!"', '"id"', '"date"', "[[]]"]


def check(data: bytes, folder: Path) -> None:
    (path := folder / "file.toml").write_bytes(data)
    if b"layers" in data:
        resolve(read_layers(path), ["net", "size"], ["tax", "total", "paid"], {"id": "an id"})
    else:
        settings = read_settings(path)
        expected_fields(TABLE, settings)
        knowledge_of(settings, {field.name: field for field in FIELDS}, ["id"])
