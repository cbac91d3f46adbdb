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
    """Run the strategy for each network. The rates are the partner's, which memorises less."""
    fast = replace(trainer.with_fast_network(), role="partner")
    fast = replace(fast, config=fast.config.model_copy(update={"epochs": None}))
    if isinstance(trainer.origin, Inheritance):
        own, partners = trainer.origin.halves()
        trainer, fast = replace(trainer, origin=own), replace(fast, origin=partners)

    partner, tuned = strategy(fast), strategy(trainer)
    both = tuned.network, partner.network
    network = Network(
        tuned.network.tagger.joined_by(partner.network.tagger),
        tuned.network.tagset,
        Transitions.mean([network.transitions for network in both]),
    )
    return replace(tuned, network=network, rates=partner.rates)
