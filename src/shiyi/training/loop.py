"""The training loop, which is the same for every encoder, head and kind of label."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from math import isfinite

import numpy as np
import torch
from accelerate import Accelerator

from shiyi.config.settings import Config
from shiyi.core.errors import ShiyiError
from shiyi.evaluation.metrics import Tally
from shiyi.features.windows import Window
from shiyi.io.progress import Advance
from shiyi.nn.backend import Collate, TorchBackend
from shiyi.nn.crf import CRF
from shiyi.nn.devices import seeded
from shiyi.objective.likelihood import Batch, Objective
from shiyi.objective.sources.partial import Roles
from shiyi.runtime.decoder import Transitions
from shiyi.runtime.inference import find_entities
from shiyi.training import processes
from shiyi.training.calibration import dev_tally, keep_latest, with_rate_bonus
from shiyi.training.checkpoints import Checkpoints, Tensors
from shiyi.training.corpus import Example
from shiyi.training.initializers import Network
from shiyi.training.optimizer import (
    DIVERGED,
    WeightAverage,
    epoch_batches,
    new_optimizer,
    schedule,
    set_lr_scale,
)
from shiyi.training.stage import Epoch, Fit, Stage

_EARLIEST_END = 0.4
_CLIMB = 1.08
_SPARSE_RATE = 2 / 3
_NEARLY_COMPLETE_RATE = 0.8
_FEWEST_EVEN_STEPS = 500  # In a shorter run, the untrained weights would count for too much.
_MAX_GRADIENT_NORM = 5.0
_SECONDS_BETWEEN_CHECKPOINTS = 180


class Loop:
    """The training loop of one network. Each step is seeded, so checkpoints need no RNG state."""

    def __init__(
        self,
        config: Config,
        stage: Stage,
        network: Network,
        collate: Collate,
        checkpoints: Checkpoints,
    ) -> None:
        self.stage, self.corpus, self.untrained = stage, stage.corpus, network
        self.collate, self.checkpoints = collate, checkpoints
        self.seed, self.settings = config.seed, config.training
        has_set_length = config.epochs or any(source.epoch_fraction < 1 for source in stage.sources)
        self.may_memorise = stage.select and not has_set_length
        self.device = next(network.tagger.parameters()).device
        self.steps_per_epoch = self.corpus.steps_per_epoch(self.settings.batch_size)
        self.total_steps = stage.epochs * self.steps_per_epoch

        self.sources, crf = deepcopy(stage.sources), CRF(network.tagset)
        crf.adopt(*network.transitions[:3])
        use_crf = config.model.crf or bool(self.sources.learned.any())
        self.objective = Objective(
            network.tagger,
            crf,
            self.sources,
            trust=self.settings.trust,
            use_crf=use_crf,
            token_dropout=self.settings.token_dropout,
        ).to(self.device)
        self.weights: Tensors = {
            name: weight
            for name, weight in self.objective.named_parameters()
            if weight.requires_grad
        }
        # Accelerate's own choice of device is fixed once per process, and --device is per run.
        self.accelerator = Accelerator(device_placement=False)
        # Not wrapped for distribution, since a process's share of a batch may be empty.
        self.compute_loss = self.accelerator.prepare_model(self.objective, evaluation_mode=True)
        self.optimizer = self.accelerator.prepare_optimizer(
            new_optimizer(self.weights, self.settings, self.total_steps)
        )
        processes.copy_from_main(network.tagger.state_dict().values())
        self.average = WeightAverage(self.weights if self.settings.average_weights else {})

        self.step, self.epoch_loss, self.kept_epoch = 0, 0.0, 0
        self.history: list[Epoch] = []
        self.kept: Tensors = {}
        self.saved_at = time.monotonic()

    def run(self, advance: Advance) -> Fit:
        epochs = self.stage.epochs
        while not self._is_over():
            epoch = len(self.history)
            self.objective.train()
            for batch in self._remaining_batches(epoch):
                self._update(batch)
                advance(1)
                if time.monotonic() - self.saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save()
            self._close_epoch()
            self._save()
            advance(0, f"epoch {epoch + 1:>{len(str(epochs))}}/{epochs}  {self.history[-1]}")
        self.objective.load_state_dict(self.kept, strict=False)
        self.optimizer.zero_grad()
        rates = self.sources.rates[:, : len(self.corpus.labels)]
        estimated = rates if self.sources.learned.any() else None
        return Fit(self._network(), self.sources.cpu(), self.history, self.kept_epoch, estimated)

    def restore(self) -> bool:
        saved = processes.from_main(lambda: self.checkpoints.load(self.stage.name))
        if saved is None:
            return False
        tensors, (self.step, self.epoch_loss, self.kept_epoch, history) = saved
        self.history = [Epoch(**e | {"dev": e["dev"] and Tally(**e["dev"])}) for e in history]
        groups: defaultdict[str, Tensors] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, name = key.split("/")
            groups[group][name] = tensor.to(self.device)
        self.kept = groups["kept"]
        self.objective.load_state_dict(groups["weights"], strict=False)
        self.average.values.update(groups["average"])
        moments = {int(group): state for group, state in groups.items() if group.isdecimal()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return True

    def _is_over(self) -> bool:
        """Return True after the last epoch, or earlier if the network starts to overfit.

        The sign of overfitting is a rise in the estimated share of entities that are labelled.
        """
        done, epochs = len(self.history), self.stage.epochs
        rates = [epoch.rate for epoch in self.history if epoch.rate]
        may_stop = self.may_memorise and self.settings.stop_early and done >= _EARLIEST_END * epochs
        climbs = bool(rates) and _CLIMB * min(rates) < rates[-1] < _SPARSE_RATE
        return done == epochs or (may_stop and climbs)

    def _averages_evenly(self) -> bool:
        """Return whether early steps count as much as late ones, in the average of the weights.

        They do while many entities seem unlabelled: late steps memorise which ones those are.
        """
        is_long = self.may_memorise and self.total_steps >= _FEWEST_EVEN_STEPS
        if not (is_long and self.settings.average_evenly and self.sources.learned.any()):
            return False
        return not self.history or (self.history[-1].rate or 1) < _NEARLY_COMPLETE_RATE

    def _save(self) -> None:
        groups = {"kept": self.kept}
        if not self._is_over():  # A finished stage needs only its result.
            groups |= {"weights": self.weights, "average": self.average.values}
            groups |= {str(i): state for i, state in self.optimizer.state_dict()["state"].items()}
        tensors = {f"{group}/{n}": t for group, d in groups.items() for n, t in d.items()}
        place = self.step, self.epoch_loss, self.kept_epoch, list(map(asdict, self.history))
        self.checkpoints.save(self.stage.name, tensors, place)
        self.saved_at = time.monotonic()

    def _remaining_batches(self, epoch: int) -> Iterator[Batch | None]:
        """Yield this process's share of each remaining batch, or None if its share is empty."""
        random = np.random.default_rng([self.seed, epoch])
        windows, size = self.corpus.windows, self.settings.batch_size
        batches = epoch_batches([len(window) for _, window in windows], size, random)
        examples = self.stage.examples(epoch)
        roles = [
            {n: self.sources[n].roles(aligned, random) for n, aligned in example.answers.items()}
            for example in examples
        ]
        for batch in batches[self.step - epoch * len(batches) :]:
            share = processes.share_of([windows[index] for index in batch])
            yield self._batch(share, examples, roles) if share else None

    def _batch(
        self,
        members: Sequence[tuple[int, Window]],
        examples: Sequence[Example],
        roles: Sequence[dict[int, Roles]],
    ) -> Batch:
        inputs, tracks = self.collate([window for _, window in members]), len(self.corpus.tracks)

        def tensor(array: object) -> torch.Tensor:
            return torch.as_tensor(array, device=self.device)

        def in_cores(rows: Sequence[int], texts: Sequence[np.ndarray]) -> torch.Tensor:
            """Slice windows out of per-text arrays, and pad them to (sequences, tokens, ...)."""
            rest = texts[0].shape[1:]
            shape = len(rows), tracks, inputs["unit_mask"].shape[1], *rest
            padded = np.zeros(shape, texts[0].dtype)
            for chains, row, text in zip(padded, rows, texts, strict=True):
                window = members[row][1]
                chains[:, window.core] = text.reshape(tracks, -1, *rest)[:, window.place]
            return tensor(padded).flatten(0, 1)

        indices, all_rows = [index for index, _ in members], range(len(members))
        answers = {}
        for source in sorted({source for index in indices for source in roles[index]}):
            rows = [row for row in all_rows if source in roles[indices[row]]]
            answers[source] = (
                tensor([row * tracks + track for row in rows for track in range(tracks)]),
                in_cores(rows, [roles[indices[r]][source] for r in rows]),
            )
        cut = [
            (w.place.start > 0, w.place.stop < len(examples[i].encoded.units)) for i, w in members
        ]
        return Batch(
            {name: tensor(array) for name, array in inputs.items()},
            answers,
            in_cores(all_rows, [examples[index].aligned.kept for index in indices]),
            tensor(cut).repeat_interleave(tracks, 0),
        )

    def _update(self, batch: Batch | None) -> None:
        self.step += 1
        scale = schedule(self.step, self.total_steps, self.settings.warmup) * self.stage.lr_scale
        set_lr_scale(self.optimizer, scale)

        self.optimizer.zero_grad()
        with seeded(hash((self.seed, self.step)) ^ processes.rank(), self.device):
            loss = self.compute_loss(batch) if batch else torch.zeros((), device=self.device)
            prior = self.objective.prior() / (self.steps_per_epoch * processes.count())
            self.accelerator.backward((loss + prior) / self.settings.batch_size)
        weights = list(self.weights.values())
        if not isfinite(total_loss := processes.sum_gradients(weights, loss)):
            self.checkpoints.clear()
            raise ShiyiError(DIVERGED)
        self.accelerator.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
        self.optimizer.step()
        self.average.update(self.step, evenly=self._averages_evenly())
        self.epoch_loss += total_loss

    def _close_epoch(self) -> None:
        with self.average.applied():
            rate = self.sources.overall_rate() if self.sources.learned.any() else None
            selects = self.stage.select and self.corpus.dev
            dev = processes.from_main(self._score_dev) if selects else None
            self.history.append(Epoch(self.epoch_loss / len(self.corpus.windows), rate, dev))
            if dev is None or keep_latest([epoch.dev for epoch in self.history if epoch.dev]):
                self.kept_epoch = len(self.history)
                self.kept = {name: weight.detach().clone() for name, weight in self.weights.items()}
        self.epoch_loss = 0.0

    def _score_dev(self) -> Tally:
        backend = TorchBackend(self.objective.tagger, self.collate)
        found = find_entities(self.corpus.dev_encoded, backend, self._network().decoder)
        return dev_tally(self.corpus.dev, found)

    def _network(self) -> Network:
        """Return the network with its current CRF transitions and biases, ready to predict."""
        crf = self.objective.crf
        start, matrix, end = (w.detach().cpu().numpy().copy() for w in crf.parameters())
        unlabelled = self.sources.unlabelled[self.sources.tagset.label_of]
        bonus = self.untrained.transitions.bonus * unlabelled
        network = replace(self.untrained, transitions=Transitions(start, matrix, end, bonus))
        return with_rate_bonus(network, self.sources)
