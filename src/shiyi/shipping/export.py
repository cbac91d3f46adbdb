"""From a trained model to one that needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

from shiyi.core.errors import ShiyiError, counted, log
from shiyi.evaluation.metrics import Tally, score
from shiyi.io.progress import progress
from shiyi.io.terminal import tell
from shiyi.nn.backend import torch_backend
from shiyi.runtime.onnx_backend import OnnxBackend
from shiyi.runtime.pipeline import Pipeline
from shiyi.runtime.steps.tagger import TaggerStep
from shiyi.shipping.quantization import quantize
from shiyi.shipping.tracing import probe, trace

LOWEST_AGREEMENT = 0.9
_SAMPLE_LENGTHS = [30] * 10


def export_model(
    model: Pipeline, name: str, *, int8: bool, check: Sequence[str] | None
) -> Pipeline:
    """Return the exported model, unless it disagrees with the original on the `check` texts."""
    backend, featurizer = torch_backend(model.tagger, name), model.tagger.featurizer
    graph = trace(backend, featurizer)
    graph = quantize(graph, probe(featurizer, _SAMPLE_LENGTHS)) if int8 else graph
    onnx_backend = OnnxBackend(graph)
    exported = model.with_tagger(weights=graph, backend=onnx_backend)

    agreement = None
    if check is not None:
        tally = _compare(replace(model.tagger, backend=backend), exported.tagger, check)
        agreement = _judge(tally, int8)
    elif int8:
        onnx_backend(probe(featurizer, [9, 5]))  # At the least, it must run.
        log.warning("nothing shows what int8 costs this model; pass --check with some of your text")
    record = model.record | {"export": {"int8": int8, "agreement": agreement}}
    return replace(exported, record=record)


def _compare(original: TaggerStep, exported: TaggerStep, texts: Sequence[str]) -> Tally:
    """Score the export's entities against the original's, without rules, on which both agree."""
    pairs = []
    with progress("Comparing", len(texts)) as advance:
        streams = (Pipeline(tagger).run(texts) for tagger in (original, exported))
        for expected, found in zip(*streams, strict=True):
            pairs.append((expected, found.entities))
            advance(1)
    return score(pairs).micro


def _judge(tally: Tally, int8: bool) -> float:
    if not tally.labelled:
        raise ShiyiError(
            "the model finds no entity in the --check text, so there is nothing to compare; give "
            "text like the training data"
        )
    tell(
        f"Agreement with the float model is {tally.f1:.1%}: the export finds {tally.correct:,} of "
        f"its {counted(tally.labelled, 'entity', 'entities')}, and "
        f"{counted(tally.unverified, 'other')}."
    )
    if tally.f1 < LOWEST_AGREEMENT:
        remedy = "export without --int8" if int8 else "use the model as it is"
        raise ShiyiError(
            f"an agreement of {tally.f1:.1%} is below {LOWEST_AGREEMENT:.0%}, so nothing was "
            f"written; {remedy}, or check on more text if that was only a few entities"
        )
    return round(tally.f1, 4)
