from dataclasses import replace

import pytest

import shiyi
from shiyi import Document
from shiyi.annotation.curve import learning_curve, milestones
from shiyi.annotation.folder import text_id
from shiyi.annotation.learner import Learner
from shiyi.annotation.messages import LearnerConfig
from shiyi.config.settings import resolve_config
from shiyi.runtime.folder import load_model, save_model
from shiyi.runtime.record import inherited_settings
from shiyi.training.data import Dataset
from tests.helpers import QUICK, marked, only, sentences, unseen

TEST = unseen(60)


def finding(share):
    """Predictions that have this share of the test texts' entities."""
    return [d.entities if n < share * len(TEST) else [] for n, d in enumerate(TEST)]


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        ({10: finding(0.2), 20: finding(0.5), 28: finding(0.8), 40: finding(0.8)}, "rising"),
        ({10: finding(0.2), 20: finding(0.8), 28: finding(0.5), 40: finding(0.8)}, "flat"),
        (
            {
                20: finding(0.5),
                40: finding(0.5)[:29] + finding(0)[:4] + finding(1)[33:35] + [[]] * 25,
            },
            "unclear",
        ),
        ({10: finding(0.2), 14: finding(0.8)}, "early"),
        ({20: finding(0), 40: finding(0)}, "early"),
    ],
)
def test_the_verdict_compares_with_half_as_many_texts(found, verdict):
    assert learning_curve(TEST, found)["verdict"] == verdict


def test_a_point_has_f1_within_its_interval_for_each_type():
    people = [document.entities for document in only("PER", TEST)]
    [point] = learning_curve(TEST, {10: people[:30] + [[]] * 30})["points"]
    f1, low, high = point["types"]["PER"]
    assert low < f1 < high
    assert f1 == pytest.approx(2 / 3)
    assert (point["all"][0], point["types"]["LOC"]) == (pytest.approx(0.4), [0, 0, 0])
    assert learning_curve([marked("今天很好")], {10: [[]]}) is None


def test_there_is_always_a_milestone_near_half_of_the_texts():
    for checked in range(20, 2000):
        assert any(checked / 3 <= count <= checked / 2 for count in milestones(checked))


@pytest.fixture
def learner_of(base, device, seed, tmp_path):
    def start(documents, sources=(), init=None):
        (tmp_path / "quick.toml").write_text(QUICK)
        inherited = inherited_settings(init) if init else None
        config = resolve_config(
            tmp_path / "quick.toml", inherited, base=str(base), device=device, seed=seed
        )
        shortlist = [Document(document.text) for document in documents]
        learner = Learner(
            LearnerConfig(config, None, (), shortlist, sources, [d.text for d in TEST]), [], init
        )
        while learner.cache_more():
            pass
        return learner

    return start


def f1_of(update):
    return {point["texts"]: point["all"][0] for point in update.curve["points"]}


@pytest.mark.slow
def test_checked_texts_teach_suggestions_a_curve_and_a_model(learner_of, tmp_path):
    documents = list({d.text: d for d in sentences(150)}.values())
    learner, truth = learner_of(documents), {text_id(d.text): d for d in documents}
    learner.refit([marked("今天很好")])
    assert (learner.make_update(TEST).order, learner.model()) == ((), None)

    learner.refit(documents[:100])
    learner.fill_curve()
    skipped = text_id(documents[100].text)
    update = learner.make_update(TEST[:40], [skipped])
    assert set(update.order) <= {text_id(document.text) for document in documents[101:]}
    right = [update.entities[key] == truth[key].entities for key in update.order]
    assert sum(right) > 0.8 * len(right) > 10
    assert text_id(TEST[40].text) in update.entities
    assert list(f1_of(update)) == [80, 100]

    save_model(learner.model(), tmp_path / "model", overwrite=False)
    assert shiyi.evaluate(tmp_path / "model", TEST[:40])["f1"] == pytest.approx(f1_of(update)[100])


@pytest.mark.slow
def test_noisy_labels_start_the_model_and_checked_ones_correct_it(learner_of):
    documents = sentences(400)
    mistyped = [
        replace(d, entities=[replace(s, label="PER") for s in d.entities]) for d in documents
    ]
    learner = learner_of(documents, [Dataset("llm", mistyped)])
    assert learner.fit_sources([])
    assert not learner.fit_sources([])
    learner.refit(documents[:30])
    f1 = f1_of(learner.make_update(TEST))
    assert 0.2 < f1[0] <= 0.5 < 0.75 < f1[30]


def test_a_given_model_suggests_before_anything_is_checked(learner_of, model_folder):
    update = learner_of(sentences(30), init=load_model(model_folder)).make_update(TEST)
    assert f1_of(update)[0] > 0.8
    assert all(len(update.entities[key]) == 2 for key in update.order[-3:])
