"""Files made on the spot, and what is said while they are read."""

import warnings

import pytest

from manylayer import TableFile
from manylayer.tables.table import Table, read_parts


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the file with these options."""

    def saved(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return TableFile(tmp_path / "t", **options)

    return saved


@pytest.fixture
def heard():
    """Read a file, and give its typed columns and the warnings as one text."""

    def heard(file, cells=10**6):
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = Table.join(read_parts(file, cells)).to_native()
        return frame.to_dict(as_series=False), "\n".join(str(one.message) for one in caught)

    return heard
