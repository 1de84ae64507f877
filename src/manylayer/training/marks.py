"""Whether a decimal mark that was only assumed has shaped a rule.

Between semicolons, `5,509` is taken for five and a half, though it may be five thousand. A rule
such as `weight * count` holds either way, but `weight + 2` does not.
"""

from collections.abc import Sequence

import numpy as np

from manylayer.errors import InputError
from manylayer.model.graph import Graph
from manylayer.model.prediction import predict
from manylayer.tables.cells.notation import THOUSAND
from manylayer.tables.column import Column
from manylayer.tables.names import quoted


def check_marks(graph: Graph, columns: Sequence[Column]) -> None:
    """Refuse rules that would not hold if the assumed decimal commas grouped thousands."""
    if not (assumed := [column.name for column in columns if column.field.is_mark_assumed]):
        return
    rows = len(columns[0].values)
    read = {column.name: column for column in columns}
    grouped = read | {n: Column(read[n].field, THOUSAND * read[n].values) for n in assumed}
    ours, theirs = (predict(graph, rows, reading).columns for reading in (read, grouped))
    for name in graph.concepts.keys() & read.keys():
        expected = ours[name].values * (THOUSAND if name in assumed else 1)
        if not np.allclose(theirs[name].values, expected, rtol=1e-9, atol=1e-9, equal_nan=True):
            raise InputError(
                f"The commas in {quoted(assumed)} may mark decimals or thousands. No cell settles "
                'which, and the rules depend on it. Give --decimal "," for decimals or '
                '--decimal "." for thousands; in Python, TableFile(path, decimal=...).'
            )
