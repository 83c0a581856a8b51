"""Trains a neural baseline: chooses a setting and a stop on the validation examples, then learns from all."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Generic

import numpy as np
import torch

from streamproc.arrays import Mask
from streamproc.errors import Mistake
from streamproc.models.baselines.neural.descent import Setting, best_stop, descend
from streamproc.models.baselines.neural.model import NeuralModel
from streamproc.models.baselines.neural.net import Example, Net, S
from streamproc.models.baselines.neural.sample import Sample
from streamproc.models.baselines.neural.users import keys_of_names
from streamproc.models.interface import Labels, Observation, Plan, Progress, Trainer
from streamproc.models.peg import devices
from streamproc.models.spread import Spread
from streamproc.state.network import Network

SETTINGS = Setting(1e-3, regulars=False), Setting(1e-2, regulars=False), Setting(1e-2, regulars=True)


class NeuralTrainer(Trainer, Generic[S]):
    def __init__(self, plan: Plan, kind: type[Net[S]]) -> None:
        super().__init__(plan)
        self._kind, self._device = kind, devices.choose(plan.device)
        self._random = np.random.default_rng(plan.seed)
        self._sample = Sample(kind.read, self._random)

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        self._sample.add(observations, network)

    def fit(self, labels: Labels, progress: Progress) -> NeuralModel[S]:
        torch.manual_seed(self.plan.seed)
        taught = list(self._sample.scenes(labels.training).values())
        if not taught:
            raise Mistake("found no cascade to train on: use a longer dump")
        net = self._kind(self.plan.windows_s, self._kind.choose_words(taught)).to(self._device)
        net.pretrain(taught)
        training = self._examples(net, labels, labels.training)
        validation = self._examples(net, labels, labels.validation)
        both, validation = training + validation, validation or training

        start, stops = deepcopy(net), []
        start.calibrate(training, validation)
        for setting in SETTINGS:
            stops.append(best_stop(deepcopy(start), setting, training, validation, self._random))
            progress(len(stops) / (len(SETTINGS) + 1))
        best = min(stops, key=lambda stop: stop.error)

        net.calibrate(both, validation)
        for done in descend(net, best.setting, both, self._random):
            if done >= best.done:
                break
        progress(1)
        window_s, observed, final = np.array(
            [(each.window_s, each.observed, each.final) for each in validation]
        ).T
        return NeuralModel(net, Spread.of_errors(window_s, observed, best.sizes, final))

    def _examples(self, net: Net[S], labels: Labels, chosen: Mask) -> list[Example[S]]:
        kept = self._sample.scenes(chosen)
        return [
            Example(
                scene,
                labels.window_s[place],
                labels.observed[place],
                labels.final[place],
                np.isin(scene.users.keys, keys_of_names(labels.reposters[labels.cascade[place]])),
            )
            for place, scene in zip(kept, net.digest(list(kept.values())), strict=True)
        ]
