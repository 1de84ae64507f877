"""The paper's layer-by-layer algorithm as a scikit-learn estimator."""

import numpy as np

from manylayer.api.estimators.learner import Learner, seed_of
from manylayer.model.graph import Graph
from manylayer.online.constants import Constants
from manylayer.online.features import LinearUnit
from manylayer.online.layers import Layers, plan_of
from manylayer.training.curriculum import train_curriculum
from manylayer.training.training_set import TrainingSet


class Curriculum(Learner):
    """Learns concepts in the layers that a teacher gives, each as one linear unit.

    The curriculum algorithm of Utgoff and Stracuzzi, "Many-Layered Learning" (2002), section 5.1.
    A layer is trained until it is right on every row, or its epochs run out; then the next begins.

    Args:
        layers: From the bottom up. A layer is a dict from each concept to its parents, or a list
            of concepts, which then read every input and all that is learned below them. A name may
            be a glob. By default each column of `y` is a layer, in order.
        threshold_step: The step size of a yes/no concept's unit.
        linear_step: The step size of a number's unit.
        cap_step: Keep that step to at most `1 / |x|^2`. Without this a wide unit diverges.
        initial_weight: New weights are uniform between this and its negative.
        tolerance: How near a whole number's unit must come to be right. For a fraction it is
            four times this, in the last decimal place.
        max_epochs: The most that a layer takes. By default, as many as make ten million examples,
            but from 20 to 10,000.
        shuffle: Whether the table is shuffled, once. Sorted rows take many more epochs.
        warm_start: Keep the last fit's units wherever they are still right, and train only the
            others. `y` and `layers` hold the old concepts as well as the new.
        random_state: The same data and integer give the same network.

    Attributes:
        network_: As for every learner.
        epochs_: For each layer, counting the final pass without a mistake; 0 if it was all kept.
        unlearned_: The concepts whose units were still wrong when their epochs ran out.
        n_connections_: The units' weights, biases included, as the paper counts them.

    >>> from manylayer import Curriculum, datasets
    >>> deck = datasets.cards()
    >>> model = Curriculum(deck.curriculum).fit(deck.X, deck.y)
    >>> len(model.epochs_), model.n_connections_, model.score(deck.X, deck.y)
    (6, 97, 1.0)
    """

    def __init__(
        self,
        layers: Layers | None = None,
        *,
        threshold_step: float = 0.1,
        linear_step: float = 0.1,
        cap_step: bool = True,
        initial_weight: float = 0.05,
        tolerance: float = 0.5,
        max_epochs: int | None = None,
        shuffle: bool = True,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.layers = layers
        self.threshold_step = threshold_step
        self.linear_step = linear_step
        self.cap_step = cap_step
        self.initial_weight = initial_weight
        self.tolerance = tolerance
        self.max_epochs = max_epochs
        self.shuffle = shuffle
        self.warm_start = warm_start
        self.random_state = random_state

    def _learn(self, training_set: TrainingSet) -> Graph:
        graph, course = train_curriculum(
            plan_of(training_set.targets if self.layers is None else self.layers),
            training_set,
            seed_of(self.random_state),
            constants=Constants(
                threshold_step=self.threshold_step,
                linear_step=self.linear_step,
                cap_step=self.cap_step,
                initial_weight=self.initial_weight,
                tolerance=self.tolerance,
            ),
            max_epochs=self.max_epochs,
            shuffle=self.shuffle,
            earlier=getattr(self, "_units", ()) if self.warm_start else (),
        )
        self._units: list[LinearUnit] = course.units
        self.epochs_, self.unlearned_ = course.epochs, course.unlearned
        self.n_connections_ = course.connections
        return graph
