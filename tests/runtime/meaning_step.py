"""An example of a step. It gives each entity the description that its type has in a types file."""

import json
from dataclasses import dataclass

from shiyi.runtime.steps import Step


@dataclass
class MeaningStep(Step):
    meanings: dict[str, str]

    def __call__(self, documents, context):
        return [each.with_entities(map(self._explained, each.entities)) for each in documents]

    def _explained(self, span):
        meaning = self.meanings.get(span.label)
        return span.with_extra(meaning=meaning) if meaning else span

    def save(self, folder):
        (folder / "meanings.json").write_text(json.dumps(self.meanings))
        return {}

    @classmethod
    def load(cls, settings, files):
        return cls(json.loads(files["meanings.json"].read_text()))

    @classmethod
    def from_types(cls, tables, stored):
        meanings = {label: table.description for label, table in tables if table.description}
        return cls(meanings) if meanings else stored
