"""model.partner: the default fast network trains beside a fine-tuned one, and both are heard.

They are about as good as each other, and wrong in different places.
"""

from collections.abc import Callable
from dataclasses import replace

from shiyi.runtime.decoder import Transitions
from shiyi.training.inheritance import Inheritance
from shiyi.training.loop import Trainer
from shiyi.training.origin import Network
from shiyi.training.stage import Outcome


def with_partner(strategy: Callable[[Trainer], Outcome], trainer: Trainer) -> Outcome:
    """Run the strategy for each network, the partner first."""
    fast = replace(trainer.with_fast_network(), role="partner")
    fast = replace(fast, config=fast.config.model_copy(update={"epochs": None}))
    if isinstance(trainer.origin, Inheritance):
        own, partners = trainer.origin.halves()
        trainer, fast = replace(trainer, origin=own), replace(fast, origin=partners)

    partner = strategy(fast)
    tuned = strategy(_informed_by(partner, trainer))
    both = tuned.network, partner.network
    network = Network(
        tuned.network.tagger.joined_by(partner.network.tagger),
        tuned.network.tagset,
        Transitions.mean([network.transitions for network in both]),
    )
    notes = tuned.notes | partner.notes
    return replace(tuned, network=network, rates=partner.rates, notes=notes)


def _informed_by(partner: Outcome, trainer: Trainer) -> Trainer:
    """Take over how much the labels miss, which is a fact about the data.

    A fine-tuned network is slow to find that out, and then goes on to memorise the gaps.
    """
    if partner.rates_are_estimates:
        return replace(trainer, held_rates=partner.rates)
    if "pu" in partner.notes:
        share = {"removal_share": partner.notes["pu"]["removal_share"]}
        settings = {"pu": trainer.config.pu.model_copy(update=share)}
        return replace(trainer, config=trainer.config.model_copy(update=settings))
    return trainer
