"""A copy of a table in which reports take the place of the true groups."""

import json
import math
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from .. import core
from ..definitions.messages import Message
from ..definitions.names import listing
from ..frontend.data import Given, Json
from ..frontend.errors import QuestionError
from ..frontend.mechanism_files import MechanismFile, path_beside, record_beside
from ..frontend.options import PRIVATIZE
from ..frontend.requests import mechanism_from
from ..frontend.saving import Output, writing
from ..operations.convert.mechanisms import Place, domain_of, in_words, read_source
from ..operations.convert.validation import InvalidRequest
from ..operations.limits import Limits
from ..operations.problems import Refusal
from ..readers.columns import folded
from ..readers.errors import note
from ..schemas.mechanisms import Mechanism
from ..tables.engine import Progress
from ..tables.rewriting import Job, rewrite
from .leaks import LeakFinder
from .randomizer import Randomizer


def privatize_file(file: str, output: Output, given: Given, progress: Progress | None = None) -> str:
    """Gives a paragraph that says what was done."""
    columns, person, missing = list(given.get("group", ())), given.get("person"), list(given.get("missing", ()))
    named = [*columns, person] if person else columns
    if not columns or len({*map(folded, named)}) < len(named):
        raise QuestionError("Give `group` once for each column to replace, and another column as any `person`.")
    if (earlier := record_beside(file)) is not None:
        raise QuestionError(
            "{file} says that {names} is privatized already. Start from the true table, and give every attribute at "
            "once.",
            file=path_beside(file).name,
            names=listing(earlier.columns),
        )
    mechanism, source = _read(mechanism_from(PRIVATIZE, given, {}))
    _check_order(mechanism, columns)
    randomizer = Randomizer(source, columns, missing)
    leaks, reading = LeakFinder(columns, person, randomizer.is_group), (given.get("encoding"), "no_header" in given)
    job = Job(columns, person, randomizer, randomizer.is_group, randomizer.mentions_a_group, leaks, *reading, progress)
    records, replaces = _records_of(output), output.replaces
    # The record takes its place first, so that no table of reports ever stands without one.
    with writing(*records, output) as (*record_drafts, table):
        rewrite(Path(file), table, job)
        if randomizer.nonrespondent == randomizer.rows:
            raise QuestionError(
                "No row has a group in {names}, so there is nothing to privatize.", names=listing(columns)
            )
        held = len(columns) if randomizer.splits else 1
        written = MechanismFile(
            mechanism=mechanism,
            columns=columns[:held],
            emptied_columns=columns[held:],
            missing=missing,
            person=person,
            table_bytes=table.stat().st_size,
        )
        for draft in record_drafts:
            draft.write_text(json.dumps(written.model_dump(), indent=2) + "\n", encoding="utf-8")
    if replaces:
        note(
            "{name} was replaced. If the earlier copy was of these people and anyone got it, this second draw spends ε "
            "again.",
            name=output.name,
        )
    for message in leaks.notes():
        note(message)
    _note_leaks(randomizer, written)
    handing = (
        f" and {records[0].name}; hand over both."
        if records
        else f". Hand this over with it, as its mechanism file: {written.model_dump_json()}\n"
    )
    ungrouped = randomizer.nonrespondent
    unchanged = f", and {ungrouped:,} with no group stay so" if ungrouped else ""
    return (
        f"Wrote {output.name}{handing}{' ' * bool(records)}{randomizer.rows - ungrouped:,} rows went through"
        f" {in_words(mechanism['type'], float(source.mechanism.epsilon)).rstrip(',')}{unchanged}.\n"
        "Whoever ran this saw the true values: the guarantee holds only against those who get the copy. Every other"
        " column is unchanged, so remove any that gives the group away. A second copy spends ε again."
    )


def _records_of(output: Output) -> list[Output]:
    """The mechanism file stands beside the file that a link leads to, and replaces any beside the link."""
    paths = [] if output.is_stream else [path_beside(output.file if output.name.is_symlink() else output.name)]
    paths += (
        [path_beside(output.name)] if paths and output.name.is_symlink() and path_beside(output.name).exists() else []
    )
    return [Output(path, output.inputs) for path in paths]


def _read(document: Json) -> tuple[Json, core.Reporting]:
    try:
        mechanism = TypeAdapter[Mechanism](Mechanism).validate_python(document)
        if mechanism.type == "central":
            raise QuestionError("Noise on counts gives no table. Use aggregate with `central_epsilon`.")
        if (groups := domain_of(mechanism, Limits())) is None:
            raise QuestionError(
                "Give `domain` once for each group. Taken from the data, the list itself could give a person away."
            )
        source = read_source(mechanism, Place(groups, Limits()))
    except ValidationError as error:
        first = InvalidRequest(error, document).problem()["errors"][0]
        raise QuestionError(
            "The mechanism's {option}: {cause}",
            option=first["pointer"].rpartition("/")[2],
            cause=Message(first["template"], **first["parameters"]),
        ) from None
    except (Refusal, core.InputError) as error:
        raise QuestionError("The mechanism: {cause}", cause=error.wording) from None
    if source.mechanism.noiseless:
        raise QuestionError("This mechanism has no noise, so the copy would hold the true groups.")
    if source.mechanism.epsilon > 10:
        strength = "has no finite ε" if source.mechanism.epsilon == math.inf else "has an ε above 10"
        note("This mechanism {strength}, so a report can all but give the group away.", strength=strength)
    return mechanism.model_dump(exclude_none=True), source


def _check_order(mechanism: Json, columns: list[str]) -> None:
    """Two attributes that share their values, such as yes and no, would swap their ε in silence."""
    names = [folded(part["name"]) for part in mechanism.get("attributes", ())]
    if names != [*map(folded, columns)] and sorted(names) == sorted(map(folded, columns)):
        raise QuestionError("Give `group` in the order of the product's attributes: {names}.", names=listing(names, 8))


def _note_leaks(randomizer: Randomizer, record: MechanismFile) -> None:
    if record.emptied_columns:
        note(
            "A report is about the whole intersection. It is in {names}, and the rest are emptied.",
            names=listing(record.columns),
        )
    if randomizer.incomplete_rows:
        note(
            "{incomplete_rows:,} rows lack one attribute, and so get no report. Their others were emptied.",
            incomplete_rows=randomizer.incomplete_rows,
        )
    if randomizer.follows_the_order:
        note(
            "Neighbouring rows tend to share their group, so their order gives it away: shuffle them before you hand "
            "them over." + " If a person has several rows, give `person`." * (record.person is None)
        )
