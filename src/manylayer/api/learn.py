"""`manylayer.learn`: from a table and the names of its targets to a network."""

from collections.abc import Iterable
from contextlib import ExitStack

from manylayer.api.network import Network
from manylayer.files import Access, StrPath
from manylayer.model.passes import Parts
from manylayer.model.privacy import without_hidden_labels
from manylayer.parallel import Workers
from manylayer.tables.database import several_tables
from manylayer.training.library import read_library
from manylayer.training.linked.database import train_database
from manylayer.training.options import Patterns, check_seed, check_time_limit, listed
from manylayer.training.settings import (
    SettingsSource,
    check_targets,
    read_settings,
)
from manylayer.training.train import train_graph
from manylayer.training.training_set import Request, read_training_set


def learn(
    table: object,
    targets: Patterns = None,
    *,
    ignore: Patterns = (),
    group: str | None = None,
    time: str | None = None,
    settings: SettingsSource = None,
    library: Iterable[Network | StrPath] | Network | StrPath = (),
    share: bool = True,
    seed: int = 0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Network:
    """Learn each target as a short rule over the other columns, and find the layers they form.

    The method follows Utgoff and Stracuzzi, "Many-Layered Learning" (2002): learn only what is
    simple given what is known, make it a building block, and repeat.

    Beyond 20,000 rows, rules are sought on a sample and verified on all the rows. Statistical units
    are fitted on the sample.

    Args:
        table: A path or `TableFile`, or a dataframe, dict of columns or array. For several
            tables, a folder, a workbook, a database's file or URL, or a dict of dataframes; their
            columns are then named `table.column`.
        targets: The columns to learn, in any order. Each is an exact name, else a glob. With
            none, it finds the columns that follow a rule.
        ignore: Columns to leave out, named in the same way. All the others are inputs.
        group: A column whose rows are held out together when statistical units are scored, such
            as a patient's. It is not an input.
        time: Or a column by which they are scored only on rows later than those they learn from.
        settings: What is known already, as a dict or the path of a TOML file. Under a column's
            name it gives a `kind`, an `order` of labels, `required` or `forbidden` parents, a
            `rule`, or that it is an `input`.
        library: Earlier networks, or the paths of their files. Their rules serve as functions, on
            whichever columns fit. The new network holds a copy of those that it calls.
        share: Let concepts whose rules have one shape pool their rows, whatever their names.
        seed: The same table and seed give the same network.
        time_limit: After about so many seconds, warn and return the best network so far.
        n_jobs: How many processes search for rules, as in joblib; -1 is one for each core. Within
            `joblib.parallel_config(backend="dask")`, a cluster does. The network is the same.

    Raises:
        InputError: If the table cannot be read, or has no such columns.

    >>> import manylayer
    >>> rings = manylayer.datasets.clumps(rows=200, bits=8)
    >>> network = manylayer.learn(rings.table, targets=["edge_*", "two_clumps"])
    >>> network.concepts["edge_0"]["rule"]
    'bit_0 and not bit_1'
    """
    known, request = read_settings(settings), Request(listed(targets), listed(ignore), group, time)
    check_targets(request.targets, known)
    check_seed(seed)
    check_time_limit(time_limit)
    is_several = isinstance(library, Iterable) and not isinstance(library, str)
    models: list[object] = [*library] if is_several else [library]  # type: ignore[misc]
    functions = read_library(one._graph if isinstance(one, Network) else one for one in models)
    sources = [one._access if isinstance(one, Network) else one for one in models]
    with Workers(n_jobs) as workers, ExitStack() as stack:
        if database := stack.enter_context(several_tables(table)):
            graph = train_database(
                database,
                request,
                known,
                seed,
                share=share,
                library=functions,
                time_limit=time_limit,
                workers=workers,
            )
            return Network(without_hidden_labels(graph), Access.of(table, settings, *sources))
        training_set = stack.enter_context(
            read_training_set(Parts(table), lambda _: request, known, seed)
        )
        graph = train_graph(
            training_set.told(known, share=share, library=functions),
            seed,
            time_limit=time_limit,
            workers=workers,
        )
    return Network(without_hidden_labels(graph), Access.of(table, settings, *sources))
