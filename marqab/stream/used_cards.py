"""How each model that has scored a store's posts was measured. It outlasts the model's folder."""

from dataclasses import asdict

from marqab.classifiers.card import Measurement, ModelCard
from marqab.storage.store import Store, get_state, set_state

_KEY = "used_cards"


def remember_card(store: Store, card: ModelCard) -> None:
    fields = asdict(card)
    facts = {name: fields[name] for name in ("kind", "validated", "measured", "measured_model")}
    if store.get_state(_KEY, {}).get(card.name) != facts:
        with store.write(exclusive=True) as connection:
            set_state(connection, _KEY, get_state(connection, _KEY, {}) | {card.name: facts})


def used_cards(store: Store) -> list[ModelCard]:
    """They have only their measurements, and no heads."""
    cards = []
    for name, facts in store.get_state(_KEY, {}).items():
        cards.append(card := ModelCard(name, facts["kind"], [], facts["validated"]))
        card.measured_model = facts.get("measured_model", "")
        for label, own in facts["measured"].items():
            card.measured[label] = {kind: Measurement(**each) for kind, each in own.items()}
    return cards
