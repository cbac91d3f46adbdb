"""Tables of what is learned from labels that are complete, incomplete or wrong."""

from benchmarks.report.figures import (
    NAMES,
    NOISY_NAMES,
    PU_PAPER,
    PUBLISHED,
    f1_by_checked,
    f1_by_share,
    grouped,
    read,
)
from benchmarks.report.tables.cells import Rows, data_of, mean, minutes, with_seeds
from benchmarks.suites.ablation import DATA as ABLATED
from benchmarks.suites.accuracy import METHODS, SHARES
from benchmarks.suites.noise import CHECKED, CURVES


def records_to_beat() -> Rows:
    yield ["Data", "Dropped", "`fast`", "`accurate`", "Its CPU minutes", "Published"]
    for (corpus, dropped), (f1, paper) in PUBLISHED.items():
        fast, accurate = (
            sorted(
                read("accuracy", corpus=corpus, dropped=dropped, settings=settings),
                key=lambda run: run["seed"],
            )
            for settings in ({}, {"preset": "accurate"})
        )
        figures = (with_seeds(runs) if runs else "" for runs in (fast, accurate))
        cost = minutes(accurate)
        if fast or accurate:
            yield [NAMES[corpus], f"{dropped}%", *figures, cost, f"{f1:.2f} ({paper})"]


def defaults() -> Rows:
    yield ["Data", "Dropped", "F1", "Learned rate", "Calibration error", "F1 with `--missing none`"]
    plain = dict(grouped(read("accuracy", settings={"missing": "none"}), data_of))
    for (name, dropped), runs in grouped(read("accuracy", settings={}), data_of):
        figures = with_seeds(runs), mean(runs, "rate", 2), mean(runs, "calibration_error", 3)
        compared = plain.get((name, dropped))
        yield [name, f"{dropped}%", *figures, with_seeds(compared) if compared else ""]


def shares() -> Rows:
    yield ["Data", "`--missing`", *(f"{share}% dropped" for share in SHARES)]
    for corpus, published in PU_PAPER.items():
        curves = {method: f1_by_share(corpus, method) for method in METHODS}
        for method, f1 in (curves | {"(the PU paper)": published}).items():
            yield [NAMES[corpus], method, *(f"{f1[s]:.1f}" if s in f1 else "" for s in SHARES)]


def names() -> Rows:
    yield ["Data", "`--missing`", "F1", "Precision", "Recall", "True rate", "Learned rate"]
    for (name, missing), runs in grouped(
        read("names"), lambda r: (NAMES[r["corpus"]], r["missing"])
    ):
        figures = with_seeds(runs), mean(runs, "precision"), mean(runs, "recall")
        yield [name, missing, *figures, mean(runs, "true_rate", 2), mean(runs, "rate", 2)]


def noise() -> Rows:
    yield ["Labels", "Alone", "With 100 checked texts"]
    for (corpus, labels), name in NOISY_NAMES.items():
        cells = [read("noise", corpus=corpus, labels=labels, checked=n) for n in (0, 100)]
        if any(cells):
            yield [name, *(with_seeds(runs) if runs else "" for runs in cells)]


def checked() -> Rows:
    yield ["Labels", *(f"{count} checked" for count in CHECKED)]
    for corpus, noisy in CURVES:
        for labels, name in (noisy, NOISY_NAMES[corpus, noisy]), (None, "The checked texts alone"):
            if f1 := f1_by_checked(corpus, labels):
                yield [name, *(f"{f1[count]:.1f}" if count in f1 else "" for count in CHECKED)]


def merge() -> Rows:
    names = {"conll-mturk": "CoNLL-MTurk", "oei-crowd": "OEI"}
    correlation = "Rank correlation of the workers' quality"
    yield ["Corpus", "Method", "F1", "Dev half", "Test half", "Unmarked", correlation]
    for corpus, name in names.items():
        for method, runs in grouped(read("merge", corpus=corpus), lambda run: run["method"]):
            spans, unmarked, right = (
                sum(run.get(field, 0) for run in runs)
                for field in ("spans", "unmarked", "unmarked_right")
            )
            added = f"{unmarked / spans:.1%} ({right} of {unmarked} right)" if unmarked else ""
            halves = mean(runs, "dev_f1"), mean(runs, "test_f1")
            yield [
                name,
                method,
                with_seeds(runs),
                *halves,
                added,
                mean(runs, "rank_correlation", 2),
            ]


def nested() -> Rows:
    yield ["Data", "Dropped", "Model", "Dev F1", "F1", "Inner entities found, %"]
    for key, runs in grouped(read("nested"), lambda run: (*data_of(run), run["design"])):
        tested = with_seeds(runs) if "f1" in runs[0] else ""
        yield [
            key[0],
            f"{key[1]}%",
            key[2],
            mean(runs, "dev_f1"),
            tested,
            mean(runs, "inner_recall"),
        ]


def nested_time() -> Rows:
    yield ["Data", "Training", "Prediction"]
    for run in read("nested-time"):
        ratios = (run[task]["tracks"] / run[task]["flat"] for task in ("training", "predicting"))
        yield [NAMES[run["corpus"]], *(f"{ratio:.2f}" for ratio in ratios)]


def ablation() -> Rows:
    runs = read("ablation", split="dev")
    columns = [data for data in ABLATED if any(run["data"] == data for run in runs)]
    yield ["Left out", *columns]
    whole = {(r["data"], r["seed"]): r["f1"] for r in runs if r["left_out"] == "nothing"}
    changes = [run | {"change": run["f1"] - whole[run["data"], run["seed"]]} for run in runs]
    for part, own in grouped(changes, lambda run: run["left_out"].replace("nothing", "")):
        cells = ([run for run in own if run["data"] == data] for data in columns)
        if part:
            means = (mean(each, "change") for each in cells)
            yield [part, *(each and f"{float(each):+z.1f}" for each in means)]
        else:
            yield ["Nothing (F1)", *(mean(each, "f1") for each in cells)]


def epochs() -> Rows:
    yield ["Draw", "Epoch kept", "Dev F1", "With `dev_share = 0`"]
    for seed, [run] in grouped(read("epochs", split="dev"), lambda run: run["seed"]):
        kept = f"{run['kept_epoch']} of {len(run['dev_by_epoch'])}"
        yield [seed, kept, mean([run], "f1"), mean([run], "f1_without_dev")]


def sources() -> Rows:
    yield ["Training data", "F1"]
    for setting, runs in grouped(read("sources"), lambda run: run["setting"]):
        corpus, _, rest = setting.partition(",")
        for field in "f1", "old_types_before", "old_types_after", "new_type":
            if field in runs[0]:
                part = "" if field == "f1" else f": {field.replace('_', ' ')}"
                yield [f"{NAMES[corpus]},{rest}{part}", with_seeds(runs, field)]


def llm_replay() -> Rows:
    yield [
        "The LLM's labels",
        "F1 against direct",
        "Against the truth",
        "Model",
        "With 100 checked",
    ]
    trained = {
        "direct": read("noise", corpus="noisebench", labels="llm", seed=0),
        "replayed": read("llm-replay"),
    }
    for run in read("llm-strings"):
        models = ([r for r in trained[run["labels"]] if r["checked"] == n] for n in (0, 100))
        agreement = (f"{run[field]:.1f}" for field in ("against_direct", "against_truth"))
        yield [run["labels"].capitalize(), *agreement, *(mean(runs, "f1") for runs in models)]


def audit() -> Rows:
    yield ["Data", "Dropped", "F1", "Right of the top 100", "Average precision", "cleanlab's"]
    rival = dict(grouped(read("audit", check="cleanlab"), data_of))
    for (name, dropped), runs in grouped(read("audit", check="recovery"), data_of):
        ranking = [
            mean(r, "token_average_precision") for r in (runs, rival.get((name, dropped), []))
        ]
        yield [name, f"{dropped}%", with_seeds(runs), mean(runs, "right_of_top_100", 0), *ranking]


def audit_stopping() -> Rows:
    yield ["Data", "Dropped", "F1", "Seems missing", "F1 without stopping", "Seems missing"]
    cases = grouped(read("audit-stopping"), lambda run: (NAMES[run["corpus"]], run["misses"]))
    for (name, misses), runs in cases:
        row = [name, f"{mean(runs, 'missing', 0)}%, by {misses.removesuffix('s')}"]
        for stops in True, False:
            own = [run for run in runs if run["stop_early"] == stops]
            row += [with_seeds(own), f"{mean(own, 'seems_missing', 0)}%"]
        yield row


def review() -> Rows:
    runs = read("review")
    yield ["Data", *(name.capitalize() for name in (runs[0]["f1"] if runs else ()))]
    for name, seeds in grouped(runs, lambda run: NAMES[run["corpus"]]):
        scores = [run["f1"] for run in seeds]
        yield [name, *(with_seeds(scores, version) for version in scores[0])]


def peers() -> Rows:
    yield ["Data", "Dropped", "Tool", "F1", "Minutes"]
    for (name, dropped, tool), runs in grouped(read("peers"), lambda r: (*data_of(r), r["tool"])):
        if epochs := mean(runs, "epochs"):
            tool = f"{tool}, {epochs} epochs"
        yield [name, f"{dropped}%", tool, with_seeds(runs), minutes(runs, "seconds", 1)]


TABLES = (
    records_to_beat,
    defaults,
    shares,
    names,
    noise,
    checked,
    merge,
    nested,
    nested_time,
    ablation,
    epochs,
    sources,
    llm_replay,
    audit,
    audit_stopping,
    review,
    peers,
)
