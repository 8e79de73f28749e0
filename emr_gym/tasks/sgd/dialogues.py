"""Reading the Schema-Guided Dialogue files: each dialogue's turns, and what its customer settled on."""

import json
import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from emr_gym.errors import DataError
from emr_gym.files.storage import cache_dir, digest, fields_of, once_per_file, read_json, write_or_warn

NAME = "the Schema-Guided Dialogue data set"
CACHE_VERSION = 1


class Settled(NamedTuple):
    """The final value of one slot.

    Attributes:
        forms: The ways in which the dialogue words it.
        mentions: For each time that it is stated, the turn and the span there.
        changed: Whether the customer had another value before.
    """

    service: str
    slot: str
    description: str
    forms: list[str]
    mentions: list[tuple[int, int, int]]
    changed: bool


class Dialogue(NamedTuple):
    """A customer's dialogue with an agent. Each turn is its text, and whether the customer says it."""

    id: str
    services: int
    turns: list[tuple[str, bool]]
    settled: list[Settled]


def read_dialogues(path: Path) -> list[Dialogue]:
    """Those of one file, beside which lies `schema.json`."""
    schema = path.with_name("schema.json")
    return _remembered(path, json.dumps(_descriptions(schema) if schema.exists() else read_json(schema)))


@once_per_file
def _remembered(path: Path, schema: str) -> list[Dialogue]:
    """A file is mostly labels that are not needed, so what is needed of it goes into the cache."""
    stored = cache_dir() / f"dialogues-v{CACHE_VERSION}" / digest(path.read_bytes() + schema.encode())
    with suppress(OSError, ValueError):
        found = [Dialogue(*fields) for fields in json.loads(stored.read_bytes())]
        return [dialogue._replace(settled=[Settled(*each) for each in dialogue.settled]) for dialogue in found]
    records, descriptions, dialogues = read_json(path), json.loads(schema), []
    if not isinstance(records, list) or not records:
        raise DataError(f"{path} is not a list of dialogues. Use a file of {NAME}.")
    for number, record in enumerate(records, 1):
        id = record.get("dialogue_id") if isinstance(record, dict) else None
        with fields_of(where := f"{path}, dialogue {id or f'number {number}'},", NAME):
            dialogues.append(_dialogue(record, descriptions, where))
    write_or_warn(stored, json.dumps(dialogues).encode())
    return dialogues


@once_per_file
def _descriptions(schema: Path) -> dict[str, dict[str, str]]:
    with fields_of(schema, NAME):
        return {
            service["service_name"]: {slot["name"]: slot["description"] for slot in service["slots"]}
            for service in read_json(schema)
        }


def _dialogue(record: dict[str, Any], descriptions: dict[str, dict[str, str]], where: str) -> Dialogue:
    turns: list[tuple[str, bool]] = []
    spans: dict[tuple[str, str], list[tuple[int, int, int]]] = defaultdict(list)
    states: dict[str, list[dict[str, list[str]]]] = defaultdict(list)
    meanings: dict[tuple[str, str], str] = {}  # "Today" and "March 1st" are one value.
    for number, turn in enumerate(record["turns"]):
        text, speaker = turn["utterance"], turn["speaker"].upper()
        # Two of the agent's turns in the official test split are empty.
        if speaker not in ("USER", "SYSTEM") or not (text.strip() or (speaker == "SYSTEM" and text == "")):
            raise DataError(
                f"{where} turn {number}, needs an utterance, and USER or SYSTEM as its speaker. Correct it."
            )
        turns.append((text, speaker == "USER"))
        for frame in turn["frames"]:
            if (service := frame["service"]) not in descriptions:
                raise DataError(
                    f"{where} has the service {service!r}, which schema.json lacks. Use that split's schema."
                )
            for span in frame["slots"]:
                if not 0 <= span["start"] < span["exclusive_end"] <= len(text):
                    raise DataError(f"{where} has a span of {span['slot']!r} outside turn {number}. Correct it.")
                spans[service, span["slot"]].append((number, span["start"], span["exclusive_end"]))
            for action in frame.get("actions", ()):
                for form, meaning in zip(action["values"], action.get("canonical_values", ()), strict=False):
                    meanings[action["slot"], _folded(form)] = _folded(meaning)
            if speaker == "USER":
                states[service].append(frame["state"]["slot_values"])
    if not states:
        raise DataError(f"{where} has no turn in which the customer's state is given. Use a file of {NAME}.")

    def text_of(span: tuple[int, int, int]) -> str:
        return turns[span[0]][0][span[1] : span[2]]

    def meant(slot: str, forms: list[str]) -> set[str]:
        return {meanings.get((slot, _folded(form)), _folded(form)) for form in forms}

    settled = []
    for service, history in states.items():
        for slot, forms in history[-1].items():
            if not isinstance(forms, list):
                raise TypeError(f"the values of {slot!r} are no list")
            value = meant(slot, forms)
            mentions = [span for span in spans.get((service, slot), ()) if meant(slot, [text_of(span)]) & value]
            # A value may be carried over from another service, where it was stated.
            elsewhere = (span for (other, _), each in spans.items() if other != service for span in each)
            if mentions := mentions or [span for span in elsewhere if text_of(span) in forms]:
                changed = any(slot in state and not meant(slot, state[slot]) & value for state in history)
                forms = list(dict.fromkeys([*map(text_of, mentions), *forms]))
                settled.append(Settled(service, slot, descriptions[service][slot], forms, mentions, changed))
    return Dialogue(record["dialogue_id"], len(record["services"]), turns, settled)


def _folded(form: str) -> str:
    return unicodedata.normalize("NFKC", form).lower()
