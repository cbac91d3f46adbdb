"""Learning relations and records, and shipping a model that has them."""

import filecmp
import pickle
import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

import shiyi
from shiyi import Document, Record
from shiyi.annotation.learner import Learner
from shiyi.annotation.messages import LearnerConfig
from shiyi.config.settings import resolve_config
from shiyi.evaluation.metrics import Tally
from shiyi.evaluation.records import score_records
from shiyi.evaluation.relations import score_relations
from shiyi.runtime.folder import load_model, save_model
from shiyi.runtime.pairs.cells import OTHER_ROW
from shiyi.runtime.pairs.mentions import UnitVectors
from shiyi.runtime.record import inherited_settings
from shiyi.runtime.steps import Context
from shiyi.training.data import Dataset
from shiyi.training.pairs import inherited
from shiyi.training.pairs.readings import Reading
from shiyi.training.pairs.records import train_records
from shiyi.training.pairs.thresholds import estimated_f1, labelled_share
from tests.helpers import UNSEEN_PEOPLE, UNSEEN_PLACES, marked, record
from tests.stories import stories

NEW = stories(40, UNSEEN_PEOPLE, UNSEEN_PLACES, seed=1)


def f1s(model):
    found = model.predict(NEW)
    return score_relations(NEW, found).micro.f1, score_records(NEW, found).micro.f1


@pytest.fixture(scope="module", autouse=True)
def _short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shiyi.training.pairs.fitting._FEWEST_UPDATES", 0)
        yield


@pytest.fixture(scope="module")
def folder(learn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs") / "model"
    learn(stories(150), output=folder, epochs=8)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return shiyi.load(folder)


def test_relations_and_records_are_learned_with_no_flag(model):
    assert min(f1s(model)) > 0.85
    found = model.predict(NEW)
    labels = {(r.fields["PER"][0], r.fields["LOC"][0]): r.label for d in NEW for r in d.records}
    rows = [row for document in found for row in document.records if len(row.fields) == 2]
    right = [labels.get((r.fields["PER"][0], r.fields["LOC"][0])) == r.label for r in rows]
    assert np.mean(right) > 0.8
    for document in found:
        assert all(span.source is None for span in document.entities)
        assert all(0 < each.score <= 1 for each in [*document.relations, *document.records])


def test_texts_without_entities_have_no_relations_or_records(model):
    for document in model.predict(["", " ", "很好"]):
        assert document.relations == document.records == []


def test_a_long_document_gives_all_its_rows(model):
    found = model("\n".join(document.text for document in NEW))
    true = [Record(row.fields) for document in NEW for row in document.records]
    triples = {(r.head.text, r.label, r.tail.text) for d in NEW for r in d.relations}
    right = sum((r.head.text, r.label, r.tail.text) in triples for r in found.relations)
    assert right > 0.8 * max(len(true), len(found.relations))
    assert score_records([Document("", records=true)], [found]).micro.f1 > 0.8


def test_an_export_and_its_pickle_predict_the_same(model, tmp_path):
    shiyi.export(model, output=tmp_path / "onnx")
    exported = pickle.loads(pickle.dumps(shiyi.load(tmp_path / "onnx")))
    expected, found = model.predict(NEW), exported.predict(NEW)
    assert found == expected
    scores = ([r.score for d in each for r in d.relations] for each in (expected, found))
    np.testing.assert_allclose(*scores, atol=0.01)


def test_int8_keeps_both_steps(model):
    assert min(f1s(shiyi.export(model, int8=True))) > 0.8


def test_types_can_be_renamed_and_dropped(model):
    renamed = shiyi.Recognizer(model.pipeline.renamed({"PER": "who"}))
    expected = [d.map_types(lambda x: "who" if x == "PER" else x) for d in model.predict(NEW)]
    assert renamed.predict(NEW) == expected
    assert renamed.pipeline.table.fields == ("who", "LOC")

    found = shiyi.Recognizer(model.pipeline.renamed({"LOC": None})).predict(NEW)
    assert not any(document.relations for document in found)
    assert {name for d in found for row in d.records for name in row.fields} == {"PER"}


def test_rows_are_learned_from_strings_with_gaps(learn):
    chance = random.Random(0)

    def with_gaps(row):
        return Record({name: cell for name, cell in row.fields.items() if chance.random() < 0.8})

    rows = [Document(d.text, records=[*map(with_gaps, d.records)]) for d in stories(200)]
    model = learn(rows, epochs=8)
    assert f1s(model)[1] > 0.8
    assert all(row.label is None for document in model.predict(NEW) for row in document.records)


def test_the_share_of_relations_that_were_drawn_is_estimated(learn, folder, monkeypatch):
    monkeypatch.setattr("shiyi.training.pairs.fitting._FEWEST_UPDATES", 150)
    chance = random.Random(0)
    half = [
        replace(d, relations=[r for r in d.relations if chance.random() < 0.5], records=())
        for d in stories(200)
    ]
    model = learn(half, init=folder, base=None, epochs=1)
    assert 0.35 < model.pipeline.record["relations"]["rate"] < 0.7
    assert record(folder)["relations"]["rate"] > 0.7
    assert f1s(model)[0] > 0.8


def test_init_keeps_the_relations_and_columns_that_the_new_data_lacks(learn, folder):
    def partly(document):
        relations = [relation for relation in document.relations if relation.label == "lives"]
        rows = [Record({"PER": r.fields["PER"]}, r.entities[:1], r.label) for r in document.records]
        return replace(document, relations=relations, records=rows)

    model = learn(list(map(partly, stories(10, seed=3))), init=folder, base=None, epochs=1)
    assert min(f1s(model)) > 0.8


def test_min_score_holds_for_the_rescored_cells(model):
    scores = sorted(span.score for document in model.predict(NEW) for span in document.entities)
    found = model.predict(NEW, min_score=(middle := scores[len(scores) // 2]))
    assert min(span.score for document in found for span in document.entities) >= middle


def entities_only(documents):
    return [Document(document.text, document.entities) for document in documents]


def test_init_keeps_both_steps_if_the_new_data_has_only_entities(learn, folder, tmp_path):
    learn(entities_only(stories(40, seed=3)), init=folder, base=None, output=tmp_path / "m")
    assert min(f1s(shiyi.load(tmp_path / "m"))) > 0.8


def test_a_fine_tuned_parent_is_read_through_its_own_layers(learn, tmp_path):
    """Adding a type freezes all layers, so its cached features do not fit the parent."""
    tuned = 'model.tuned_layers = "all"\ntraining.dev_share = 0.0\n'
    parent = learn(stories(20), output=tmp_path / "parent", settings=tuned, epochs=1)
    new_type = [marked(d.text.replace("很好", "[很好|PRAISE]")) for d in stories(20, seed=3)]
    with patch.object(inherited, "_linear_map", wraps=inherited._linear_map) as linear_map:
        learn(new_type, init=tmp_path / "parent", base=None, settings=tuned, epochs=1)
    parent.pipeline.tagger(new_type, context := Context({}, nested=False))
    expected = np.vstack([vectors for _, vectors in context.vectors])
    old = linear_map.call_args.args[1]
    np.testing.assert_allclose(np.sort(old, 0), np.sort(expected, 0), atol=0.01)


def test_annotate_keeps_both_steps_and_goes_on_learning(folder, tmp_path):
    parent, checked = load_model(folder), entities_only(stories(30, seed=3))
    config = resolve_config(None, inherited_settings(parent), epochs=2)
    sources = [Dataset("given", checked)]
    learner = Learner(LearnerConfig(config, None, (), checked, sources, []), [], parent)
    learner.cache_more()
    assert learner.fit_sources([])
    for count in 0, 10:
        learner.refit(checked[:count])
        save_model(learner.model(), tmp_path / "model", overwrite=True)
        assert min(f1s(shiyi.load(tmp_path / "model"))) > 0.8


def test_a_scorer_can_read_vectors_in_another_basis(model):
    [step, _], context = model.pipeline.later_steps, Context({}, nested=False)
    found = model.pipeline.tagger(NEW, context)
    width = model.pipeline.tagger.architecture.vector_width
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    rotated = [UnitVectors(units, vectors @ rotation) for units, vectors in context.vectors]
    adapted = replace(step, scorer=step.scorer.reading(rotation.T))
    assert adapted(found, replace(context, vectors=rotated)) == step(found, context)


def test_a_run_that_stops_between_the_two_steps_resumes(learn, tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    data = stories(30)
    learn(data, output=tmp_path / "unbroken", epochs=2)
    with monkeypatch.context() as patch:
        patch.setattr("shiyi.training.pairs.steps.train_records", interrupt)
        with pytest.raises(KeyboardInterrupt):
            learn(data, output=tmp_path / "resumed", epochs=2)
    with pytest.raises(shiyi.ShiyiError, match="differ from the unfinished run: data"):
        learn(
            [replace(d, relations=()) for d in data],
            output=tmp_path / "resumed",
            epochs=2,
            resume=True,
        )
    learn(data, output=tmp_path / "resumed", epochs=2, resume=True)
    assert "Resuming" in capsys.readouterr().err
    for name in "model", "relations", "records":
        files = (tmp_path / run / f"{name}.safetensors" for run in ("unbroken", "resumed"))
        assert filecmp.cmp(*files, shallow=False)


def test_a_student_learns_its_teachers_relations_and_records(model, base, tmp_path):
    config = tmp_path / "student.toml"
    config.write_text("epochs = 5\nmodel.width = 32\ntraining.learning_rate = 2e-2\n")
    texts = [document.text for document in stories(120, seed=2)]
    assert min(f1s(shiyi.distill(model, texts, base=base, config=config))) > 0.7


def test_f1_is_estimated_from_a_dev_set_with_half_of_its_labels():
    chance = np.random.default_rng(0)
    scores = chance.random(20_000)
    is_true = chance.random(20_000) < scores
    is_labelled, is_kept = is_true & (chance.random(20_000) < 0.5), scores > 0.4
    true, seen = (Tally(sum(x & is_kept), sum(is_kept), sum(x)) for x in (is_true, is_labelled))
    share = labelled_share(list(zip(scores, is_labelled, strict=True)))
    assert share == pytest.approx(0.5, abs=0.02)
    assert estimated_f1(seen, share) == pytest.approx(true.f1, abs=0.02)


def test_a_column_that_never_differed_between_rows_starts_no_row(learn):
    def first_person_only(document):
        person = document.records[0].entities[0]
        places = (row.entities[1] for row in document.records)
        rows = [Record({"PER": person.text, "LOC": x.text}, [person, x]) for x in places]
        return replace(document, relations=(), records=rows)

    model = learn(list(map(first_person_only, stories(100))), epochs=8)
    found = model.predict(NEW)
    assert any(len(document.records) > 1 for document in found)
    [step] = model.pipeline.later_steps
    assert step.scorer.types == ("LOC", "PER")
    assert step.scorer.allowed[..., OTHER_ROW].diagonal().tolist() == [True, False]


def test_rows_that_only_recombine_cells_are_learned_where_the_data_has_them(learn, model, tmp_path):
    def everyone_everywhere(document):
        people, places = zip(*(row.entities for row in document.records), strict=True)
        rows = [Record({"PER": x.text, "LOC": y.text}, [x, y]) for x in people for y in places]
        return replace(document, relations=(), records=rows)

    learn(list(map(everyone_everywhere, stories(100))), output=tmp_path / "grid", epochs=8)
    found = shiyi.load(tmp_path / "grid").predict(NEW)
    assert score_records(map(everyone_everywhere, NEW), found).micro.recall > 0.85
    assert not model.pipeline.later_steps[-1].recombines


@pytest.mark.parametrize(("false_span", "threshold"), [(False, 0.5**0.5), (True, 0.5)])
def test_a_second_row_needs_more_if_the_scorer_saw_no_false_entity(model, false_span, threshold):
    documents, context = stories(20), Context({}, nested=False)
    model.pipeline.tagger(documents, context)
    readings = [  # The last entity of a story is in no row.
        Reading(known := d.with_entities(d.entities[:-1]), (d if false_span else known).entities, v)
        for d, v in zip(documents, context.vectors, strict=True)
    ]
    step, _ = train_records(readings, [], None, seed=0)
    assert step.row_threshold == pytest.approx(threshold)
