"""Tables of prediction, and of what the commands cost."""

from benchmarks.report.figures import NAMES, PREDICTORS, f1_and_speed, read
from benchmarks.report.tables.cells import Rows, mean, with_seeds
from benchmarks.suites.shipping import CORPORA
from shiyi.config.presets import STUDENTS


def shipping() -> Rows:
    found = {corpus: f1_and_speed(corpus) for corpus in CORPORA}
    yield ["", *(cell for c in CORPORA for cell in (f"{NAMES[c]}: F1", "Characters a second"))]
    for name, title in PREDICTORS.items():
        row = [title]
        for scores, rates in found.values():
            kept = (
                f" ({scores[name] / scores['teacher']:.1%})"
                if name in STUDENTS and name in scores
                else ""
            )
            row.append(f"{scores[name]:.1f}{kept}" if name in scores else "")
            row.append(
                f"{rates[name]:,} ({rates[name] / rates['pipeline']:.1f}×)" if name in rates else ""
            )
        yield row


def hub() -> Rows:
    titles = {
        "first": "The pipeline, `first`, a text at a time",
        "simple": "The pipeline, `simple`, in sorted batches of 16",
        "shiyi": "shiyi",
        "int8": "shiyi, exported in int8",
    }
    runs = {run["predictor"]: run for run in read("hub")}
    yield ["", "F1", "Agreement with `first`", "With `simple`", "Speed"]
    for name, run in runs.items():
        scores = run["f1"], *run["agreement"].values()
        speed = runs["first"]["cpu_seconds"] / run["cpu_seconds"]
        yield [titles[name], *(f"{score:.1f}" for score in scores), f"{speed:.1f}×"]


def growth() -> Rows:
    yield ["Input", "CPU seconds", "Peak GB"]
    for run in read("shipping", check="growth"):
        for name, used in run["inputs"].items():
            yield [name.capitalize(), used["cpu_seconds"], used["peak_gb"]]


def documents() -> Rows:
    inputs = "sentences", "lines", "run_on", "roster"
    yield ["Data", "Segmented", "Sentences", "With line breaks", "Without", "List of names"]
    for run in read("documents", layers=8):
        model = NAMES[run["corpus"]], "yes" if run["cut"] else "no"
        yield [*model, *(f"{run[name]:.2f}" for name in inputs)]


def label() -> Rows:
    fields = {
        "entries": "Entries",
        "peak_gb": "Peak GB",
        "loading_cpu_seconds": "CPU seconds to load",
        "sentences_per_cpu_second": "Sentences a CPU second",
    }
    yield list(fields.values())
    yield from ([run[field] for field in fields] for run in read("label"))


def pairs() -> Rows:
    published = {"dcfee-freeze": "71.0", "cmeie": "54.0", "conll04": "71.5"}
    yield ["Corpus", "F1", "Entity F1", "Published"]
    for run in sorted(read("pairs"), key=lambda run: (run["corpus"], run["dropped"])):
        figures = with_seeds([run]), mean([run], "entity_f1"), published.get(run["corpus"], "")
        dropped = f", {run['dropped']}% of relations dropped" if run["dropped"] else ""
        yield [f"`{run['corpus']}`{dropped}", *figures]


def pairs_long() -> Rows:
    yield ["Contracts", "Precision", "Recall"]
    for run in read("pairs-long"):
        yield [run["corpus"].capitalize(), mean([run], "precision"), mean([run], "recall")]


TABLES = (pairs, pairs_long, shipping, hub, growth, documents, label)
