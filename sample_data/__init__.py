"""Small tables to try things on. README.md here gives their origin and licence."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    name: str
    line: str

    @property
    def recipe(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.toml")


SAMPLES = [
    Sample("churn", "two classes: who will cancel? (generated)"),
    Sample("houses", "regression: what will it sell for? (generated)"),
    Sample("penguins", "three classes: which species? (Palmer Station)"),
    Sample("shoppers", "clustering: what kinds are there? (generated)"),
    Sample("members", "two tables: who will stay away? (generated)"),
    Sample("sales", "forecast: what will shops sell? (generated)"),
]
