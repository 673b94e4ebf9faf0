"""The text as it grows. A step that several analyses share is told once."""

import re
from importlib import import_module
from typing import Self

from exprlab._data.facts import Fact, Input
from exprlab._data.result import Result
from exprlab._runtime.version import __version__
from exprlab.report.methods.preparation import describe_fact, describe_input
from exprlab.report.methods.wording import led_by


class Draft:
    """Paragraphs of sentences. The first is about the software and the data."""

    def __init__(self) -> None:
        self.paragraphs: list[list[str]] = [[]]
        self.told: set[Fact] = set()
        self._has_input = False
        self._pending: list[str] = []

    @classmethod
    def of(cls, result: Result) -> Self:
        """Describe a result from the start."""
        draft, seed = cls(), result.provenance.seed
        seeded = "" if seed is None else f", with the random seed {seed}"
        draft.paragraphs[0].append(f"The analysis was done with exprlab {__version__}{seeded}.")
        draft.describe(result)
        return draft

    def describe(self, result: Result | None) -> None:
        """Tell what is new in the preparation of a result's table, and then the analysis."""
        if result is None:
            return
        if result.data is not None:
            facts = result.provenance.facts
            if not self._has_input:
                size = next((fact for fact in facts if isinstance(fact, Input)), None)
                self.paragraphs[0].append(describe_input(result.data, size, facts))
                self._has_input = True
            new = [describe_fact(f, facts, result.data) for f in facts if f not in self.told]
            self.told.update(facts)
            (self._pending if self.paragraphs[1:] else self.paragraphs[0]).extend(filter(None, new))
        kind = re.sub(r"(?<!^)(?=[A-Z])", "_", type(result).__name__).lower()
        import_module(f"exprlab.report.methods.{kind}").write(result, self)

    def add(self, opening: str, *sentences: str) -> None:
        """Begin a paragraph. Empty sentences are skipped."""
        own, self._pending = self._pending, []
        own[:1] = [led_by("For this analysis", first) for first in own[:1]]
        self.paragraphs.append([opening, *own, *sentences])

    def finished(self) -> list[list[str]]:
        """Return the paragraphs, with each sentence only where it first stands."""
        seen, kept = {""}, []
        for sentences in self.paragraphs:
            kept.append([each for each in dict.fromkeys(sentences) if each not in seen])
            seen.update(sentences)
        return [sentences for sentences in kept if sentences]
