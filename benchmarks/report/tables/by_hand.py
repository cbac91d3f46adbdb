"""Tables of labelling by hand."""

from benchmarks.report.figures import NAMES, grouped, read
from benchmarks.report.tables.cells import Rows, mean, with_seeds
from benchmarks.suites.labelling.by_hand import BUDGETS


def picking() -> Rows:
    yield ["Data", *(f"{characters:,} {order}" for order, characters in BUDGETS)]
    for corpus, _ in grouped(read("picking"), lambda run: run["corpus"]):
        cells = (read("picking", corpus=corpus, order=order, characters=n) for order, n in BUDGETS)
        yield [
            NAMES[corpus],
            *(f"{with_seeds(x)}, {mean(x, 'entities', 0)} entities" for x in cells),
        ]


TABLES = (picking,)
