"""DeepCas (Li et al., WWW 2017): a bidirectional GRU reads random walks on the cascade.

With h_ki the GRU's output at step i of walk k, which was drawn in group g(k), and n reposts so far:

    h = sum_k sum_i (1 - a_n)^g(k) a_n lambda_i h_ki,   normalised over the walks
    log(growth + 1) = log n + level_window + slope_window log n + MLP([h, log n, window])

a_n is learned for each power of two of n. The terms in n tell the net of the reposts that no walk meets.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from peg_core.arrays import offsets
from peg_core.indexing import owners
from peg_core.model import MOST_LOG_RATE
from peg_core.sparse import beside, sum_by
from streamproc.models.baselines.neural.net import Example, Net
from streamproc.models.baselines.neural.users import WIDTH, Users
from streamproc.models.baselines.neural.walks import GROUPS, LENGTH, WALKS, Walks
from streamproc.models.interface import Observation
from streamproc.state.network import Network

HIDDEN = 16
SIZE_CLASSES = 16
RIDGE = 10.0  # in examples

Examples = Sequence[Example[Walks]]


class DeepCas(Net[Walks]):
    centre: Tensor

    def __init__(self, windows_s: tuple[float, ...], words: list[str]) -> None:
        super().__init__(windows_s, words)
        self.gru = nn.GRU(WIDTH, HIDDEN, bidirectional=True)
        self.step_logits = nn.Parameter(torch.zeros(LENGTH))  # lambda
        self.fade_logits = nn.Parameter(torch.full((SIZE_CLASSES,), -3.0))  # a
        self.line = nn.Parameter(torch.zeros(len(windows_s), 2))  # the level and the slope
        self.hidden = nn.Sequential(
            nn.Linear(2 * HIDDEN + 1 + len(windows_s), 2 * HIDDEN), nn.SiLU(), nn.Linear(2 * HIDDEN, HIDDEN)
        )
        self.last = nn.Parameter(torch.zeros(HIDDEN))
        self.register_buffer("centre", torch.zeros(()))  # of log n

    @staticmethod
    def read(observation: Observation, network: Network) -> Walks:
        return Walks.of(observation, network)

    @torch.no_grad()
    def calibrate(self, training: Examples, validation: Examples) -> None:
        """Fit each window's line by ridge regression."""
        _, windows, observed = self.cascades(training)
        self.centre.copy_(observed.log().mean())
        terms = torch.stack([torch.ones_like(observed), observed.log() - self.centre], dim=1)
        wanted = _log_growth(self.floats([each.final for each in training]), observed) - observed.log()
        penalty = torch.diag(self.floats([1, RIDGE]))
        for window, line in enumerate(self.line):
            own = terms * (windows == window)[:, None]
            line.copy_(torch.linalg.solve(own.T @ own + penalty, own.T @ wanted))

    def sizes(self, examples: Examples) -> Tensor:
        return self.cascades(examples).observed + self._forecast(examples).expm1().clamp(min=0)

    def error(self, sizes: Tensor, examples: Examples) -> Tensor:
        return self._error(_log_growth(sizes, self.cascades(examples).observed), examples)

    def loss(self, examples: Examples) -> Tensor:
        return self._error(self._forecast(examples), examples)

    def _error(self, log_growth: Tensor, examples: Examples) -> Tensor:
        finals, observed = self.floats(np.array([(each.final, each.observed) for each in examples]).T)
        return F.mse_loss(log_growth, _log_growth(finals, observed))

    def _forecast(self, examples: Examples) -> Tensor:
        """log(growth + 1)."""
        _, windows, observed = self.cascades(examples)
        size = observed.log() - self.centre
        given = [self._encode([each.scene for each in examples], observed), size[:, None]]
        given.append(F.one_hot(windows, len(self.windows_s)).to(size))
        level, slope = self.line[windows].T
        log_rate: Tensor = level + slope * size + self.hidden(torch.cat(given, dim=1)).tanh() @ self.last
        return observed.log() + log_rate.clamp(max=MOST_LOG_RATE)

    def _encode(self, scenes: Sequence[Walks], observed: Tensor) -> Tensor:
        """h: [cascades, 2 HIDDEN]."""
        starts = offsets(np.array([len(each.users.keys) for each in scenes]))
        cascade = owners(np.array([len(each.steps) for each in scenes]))
        steps = np.concatenate([each.steps for each in scenes])
        walk, step = np.indices(steps.shape)
        places = beside(observed, np.stack([steps + starts[cascade, None], walk, step], axis=2))
        lengths = torch.from_numpy((steps >= 0).sum(axis=1))
        packed = pack_padded_sequence(places, lengths, batch_first=True, enforce_sorted=False)
        users, walks, positions = packed.data.T
        embeddings = self.embedding(Users.join([each.users for each in scenes])).index_select(0, users)
        outputs, _ = self.gru(packed._replace(data=embeddings))

        classes = observed.log2().long().clamp(max=SIZE_CLASSES - 1)
        fades = (F.logsigmoid(-self.fade_logits[classes, None]) * self.floats(range(GROUPS))).softmax(1)
        copies = self.floats(np.concatenate([each.copies for each in scenes]))
        shares = (copies * fades[beside(fades, cascade)]).sum(1) * GROUPS / WALKS
        weights = shares[walks] * (LENGTH / 2 * self.step_logits.softmax(0))[positions]
        return sum_by(outputs.data * weights[:, None], cascade[walks.cpu().numpy()], len(scenes))


def _log_growth(sizes: Tensor, observed: Tensor) -> Tensor:
    return (sizes - observed).clamp(min=0).log1p()
