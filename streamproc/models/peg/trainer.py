"""Trains the paper's models: records the network, prepares a PEG, then fits it jointly."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import torch

from peg_core.model import Peg
from peg_core.shape import Shape
from peg_core.topics import TopicModel
from streamproc.errors import Mistake
from streamproc.models.interface import Labels, Observation, Plan, Progress, Trainer, Tuning
from streamproc.models.peg import devices, inputs, joint, start
from streamproc.models.peg.calibration import calibrate
from streamproc.models.peg.examples import Examples
from streamproc.models.peg.model import PegModel
from streamproc.models.peg.recording import Recording
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.models.spread import Spread
from streamproc.state.network import Network

MOST_TEXTS, STEP_TEXTS = 20_000, 128
TASTE_HISTORIES = 8000


class PegTrainer(Trainer):
    def __init__(self, plan: Plan, shape: Shape) -> None:
        super().__init__(plan)
        self._shape, self._device = shape, devices.choose(plan.device)
        self._recording = Recording(plan.tuning.layers, plan.seed)

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        self._recording.add(observations, network)

    def fit(self, labels: Labels, progress: Progress) -> PegModel:
        return self.attempt(self.plan.tuning, labels, progress)[0]

    def attempt(self, tuning: Tuning, labels: Labels, progress: Progress) -> tuple[PegModel, float]:
        """A model, and its validation MRSE. The recording serves any number of layers up to the plan's."""
        recording, windows_s = self._recording, self.ages_s
        random = np.random.default_rng(self.plan.seed)
        torch.manual_seed(self.plan.seed)
        recording.compact()
        texts = list(recording.texts)
        corpus = random.permutation(recording.texts_seen(labels.training))[:MOST_TEXTS]
        vocabulary = Vocabulary.of([texts[each] for each in corpus], self._shape.words)
        bags = torch.from_numpy(vocabulary.bags(texts)).to(self._device)
        shape = replace(self._shape, topics=tuning.topics, layers=tuning.layers, session=tuning.session)
        peg = Peg(replace(shape, words=len(vocabulary.words), windows=len(windows_s))).to(self._device)
        training, validation = (
            Examples(peg, recording, labels, chosen, bags, windows_s)
            for chosen in (labels.training, labels.validation)
        )
        if not training.count:
            raise Mistake("found no cascade to train PEG on: use a longer dump")

        text_batches = cycle(bags[corpus].split(STEP_TEXTS))
        if isinstance(peg.topics, TopicModel):
            start.learn_topics(peg.topics, text_batches)
        sample = random.permutation(recording.histories_seen(labels.training))[:TASTE_HISTORIES]
        posts, histories = inputs.distinct_posts(recording.histories[sample])
        start.learn_tastes(peg, bags[posts], histories)
        validation = validation if validation.count else training
        calibrate(peg, training.sample(joint.MOST_WORK), validation.sample(joint.MOST_WORK))
        best = joint.fit(peg, tuning, training, validation, text_batches, random, progress)

        rows = best.observations
        spread = Spread.of_errors(
            labels.window_s[rows], labels.observed[rows], best.sizes, labels.final[rows]
        )
        return PegModel(peg, vocabulary, windows_s, spread), best.error
