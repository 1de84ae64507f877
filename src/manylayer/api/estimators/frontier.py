"""The default learner as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from manylayer.api.estimators.learner import Learner, seed_of
from manylayer.api.estimators.partial_fit import Streaming
from manylayer.api.learning.lesson import Lesson
from manylayer.api.learning.settings import SettingsSource, read_settings, told_fields
from manylayer.api.learning.teaching import teach
from manylayer.errors import InputError
from manylayer.graph.graph import Graph
from manylayer.streams.stream import Brief
from manylayer.workers import Workers


class FrontierLearner(Streaming, Learner):  # type: ignore[override]
    """Learns each target as a short rule over the inputs and the other targets.

    After Utgoff and Stracuzzi, "Many-Layered Learning" (2002), with one score, in bits, to choose
    each rule's parents, the order of the layers, and whether something is a rule or chance.

    Until it is fitted it is neither a classifier nor a regressor, so cross-validation does not
    stratify by itself: if the rows are sorted, pass a `cv` that shuffles.

    Args:
        random_state: The same data and integer give the same network.
        settings: What is known of the columns of `X` and `y`, as `manylayer.learn` takes it.
        share: Let sibling targets, such as `edge_3` and `edge_4`, pool their rows for one rule.
        n_jobs: How many processes `fit` uses, as in joblib; -1 is one for each core.

    >>> from manylayer import FrontierLearner, datasets
    >>> seen, unseen = datasets.clumps(200, bits=8, seed=1), datasets.clumps(200, bits=8, seed=2)
    >>> model = FrontierLearner().fit(seen.X, seen.y)
    >>> model.score(unseen.X, unseen.y)
    1.0
    """

    def __init__(
        self,
        *,
        random_state: int | np.random.RandomState | None = 0,
        settings: SettingsSource = None,
        share: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.random_state = random_state
        self.settings = settings
        self.share = share
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn each column of `y` from the columns of `X` and the other columns of `y`.

        Args:
            X: The inputs: a dataframe, an array or a sparse matrix.
            y: One target, or a table of them. Both `X` and `y` may mix numbers, yes/no columns
                and categories, with blanks anywhere.
            groups: A label for each row. Statistical units are tuned and scored on whole groups
                that they did not learn from.
        """
        self.__dict__.pop("_stream", None)
        return self._fit(X, y, groups, told_fields(read_settings(self.settings)))

    def _brief(self) -> Brief:
        if self.settings:
            raise InputError("partial_fit takes no settings. Use fit, or leave them out.")
        return Brief(seed=seed_of(self.random_state), share=self.share)

    def _learn(self, lesson: Lesson) -> Graph:
        told = lesson.told(read_settings(self.settings), share=self.share)
        if ruled := [name for name in told.targets if name not in lesson.targets]:
            raise InputError(f"Column {ruled[0]!r} has a rule but is in X. Move it to y.")
        with Workers(self.n_jobs) as workers:
            return teach(told, seed_of(self.random_state), workers=workers)
