"""With no target named: which columns might follow a rule."""

from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.ordering import arrange
from manylayer.learning.unit import Unit


def discover(fits: Fits) -> dict[str, Unit]:
    """Treat every column as a concept, and keep those that come out as rules.

    The layers allow no cycle, so each relation is stated once. The prices of rules choose the way
    round: a total before a difference, and otherwise the column that stands further right.
    """
    study = fits.study
    candidates = [
        name
        for name, variable in study.variables.items()
        if name in study.knowledge.rules
        or (
            variable.varies
            and not variable.is_opaque
            and name not in study.identifiers
            and name not in study.knowledge.inputs
        )
    ]
    return {name: unit for name, unit in arrange(fits, candidates).items() if unit.is_rule}
