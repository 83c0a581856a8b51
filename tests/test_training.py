import polars as pl
import pytest

from streamproc.formats.dump import read_dump, write_dump
from streamproc.models.interface import Trainer
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.simulation import simulate
from streamproc.training import Classroom, plan_of

RULES = Rules.of(Settings())


class Pupil(Trainer):
    def __init__(self):
        super().__init__(plan_of(RULES, "cpu", seed=0))
        self.seen = []

    def watch(self, observations, network):
        self.seen += [(each.cascade_id, each.window_s, each.size) for each in observations]

    def fit(self, labels, progress):
        raise NotImplementedError


class Keen(Pupil):
    least_observed = 2


@pytest.fixture(scope="module")
def classrooms(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "dump.parquet"
    write_dump(simulate(300, 5_000, 900, seed=0).filter(pl.col("type") != "follow"), path)
    alone, shared = Classroom({"usual": Pupil()}, RULES), Classroom({"usual": Pupil(), "keen": Keen()}, RULES)
    for classroom in alone, shared:
        classroom.watch(read_dump(path), lambda _: None)
    return alone, shared


@pytest.mark.parametrize(("name", "least"), [("usual", RULES.min_observed), ("keen", 2)])
def test_each_trainer_sees_cascades_from_its_own_size(classrooms, name, least):
    _, shared = classrooms
    sizes = [size for *_, size in shared.trainers[name].seen]
    assert min(sizes) == least
    assert shared.labels(name).observed.tolist() == sizes


def test_one_trainers_small_cascades_change_nothing_else(classrooms):
    alone, shared = classrooms
    assert shared.trainers["usual"].seen == alone.trainers["usual"].seen
    assert (shared.sizes, shared.final_sizes) == (alone.sizes, alone.final_sizes)
