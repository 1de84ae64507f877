"""STL's part of a checkpoint. Compiled code trusts its arrays, so they are checked here."""

import io
from collections.abc import Mapping
from typing import Any, cast

import msgspec
import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from manylayer.model.graph import in_order
from manylayer.model.validation import check_field
from manylayer.online.constants import NEVER, Constants
from manylayer.online.features import Feature
from manylayer.online.state import WINDOW, State
from manylayer.online.stl import Stl
from manylayer.online.vocabulary import Vocabulary
from manylayer.tables.column import Field, Kind
from manylayer.training.streams.learner import BlockLearner
from manylayer.training.streams.stl import StlBlocks


class SavedStl(msgspec.Struct, forbid_unknown_fields=True):
    fields: list[Field]
    concepts: list[str]
    features: list[Feature]
    skipped: dict[str, str]
    warned: list[str] = msgspec.field(name="doubted")


def packed(learner: BlockLearner) -> tuple[SavedStl, dict[str, bytes]]:
    blocks = cast(StlBlocks, learner)
    known = blocks.stl.vocabulary
    fields, concepts = list(known.fields.values()), sorted(known.concepts)
    record = SavedStl(fields, concepts, list(known.nodes), blocks.skipped, blocks.warned)
    arrays = blocks.stl.state._asdict()
    return record, {f"{name}.npy": _written(array) for name, array in arrays.items()}


def unpacked(content: msgspec.Raw, members: Mapping[str, bytes]) -> StlBlocks:
    record = msgspec.json.decode(content, type=SavedStl)
    known = _vocabulary(record)
    nodes, units = len(known.nodes), sum(f.column in known.concepts for f in known.nodes)
    # A few names could otherwise ask for arrays far larger than the file.
    if 8 * nodes * (4 * units + WINDOW) > sum(map(len, members.values())):
        raise ValueError("its arrays are too small for its columns")
    state = State.initial(0).grown(nodes, units)
    for name, array in state._asdict().items():
        array[...] = _read(members[f"{name}.npy"], name, like=array)
    if not (_are_nodes_sound(state, known) and _are_units_sound(state)):
        raise ValueError("its arrays do not fit its columns")
    outputs = state.units["node"].tolist()
    in_order({str(node): map(str, state.wiring(unit)[0]) for unit, node in enumerate(outputs)})
    return StlBlocks(Stl(Constants(), state, known), record.skipped, record.warned)


def _written(array: NDArray[Any]) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def _read(content: bytes, name: str, like: NDArray[Any]) -> NDArray[Any]:
    """Read an array, but check its header first: NumPy allocates whatever shape that states."""
    file = io.BytesIO(content)
    try:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
    except Exception as error:  # It is read as Python, whose parser has many ways to fail.
        raise ValueError(f"its array {name!r} has no header") from error
    if shape != like.shape or not np.can_cast(dtype, like.dtype, "equiv"):
        raise ValueError(f"its array {name!r} has the wrong shape")
    return npy.read_array(io.BytesIO(content), allow_pickle=False)


def _vocabulary(record: SavedStl) -> Vocabulary:
    fields = {field.name: field for field in record.fields}
    nodes = {feature: node for node, feature in enumerate(record.features, start=1)}
    for field in record.fields:
        check_field(field)
    features = {Feature(f.name, label) for f in record.fields for label in f.labels or [None]}
    is_known = fields.keys() >= set(record.concepts)
    if not (is_known and nodes.keys() == features and len(nodes) == len(record.features)):
        raise ValueError("its features and its columns differ")
    if any(f.is_temporal or (f.kind is Kind.CATEGORY) != bool(f.labels) for f in record.fields):
        raise ValueError("a column is of a kind that STL cannot read")
    return Vocabulary(fields, set(record.concepts), nodes)


def _are_nodes_sound(state: State, known: Vocabulary) -> bool:
    meant = state.nodes.copy()
    meant[:1] = State.initial(0).nodes
    known.describe(meant)
    return (
        np.array_equal(state.nodes, meant)
        and np.array_equal(state.units["node"], np.flatnonzero(~meant["is_input"]))
        and _within(state.nodes["scale"], np.inf)
        and not np.isinf(state.recent).any()
    )


def _are_units_sound(state: State) -> bool:
    counts = [state.clock["observations"], state.clock["draws"], state.units["dead_ends"]]
    counts += [state.trainees[name] for name in ("seen", "streak", "excused", "needed", "patience")]
    return (
        np.array_equal(np.sort(state.order), np.arange(len(state.units)))
        and _within(state.sources, len(state.nodes))
        and _within(state.trainees["size"], len(state.nodes) + 1)
        and all(_within(count, NEVER + 1) for count in counts)
        and all(
            len(set(sources := state.wiring(unit, role)[0].tolist())) == len(sources)
            for unit, role in np.ndindex(state.trainees.shape)
        )
    )


def _within(values: NDArray[Any], stop: float) -> bool:
    return bool(((values >= 0) & (values < stop)).all())
