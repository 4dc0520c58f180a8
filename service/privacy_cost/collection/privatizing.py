"""A copy of a table in which reports take the place of the true groups."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from .. import core
from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..definitions.names import folded, listing
from ..operations.convert.mechanisms import Place, domain_of, in_words, read_source
from ..operations.convert.validation import InvalidRequest
from ..operations.limits import Limits
from ..operations.problems import Refusal
from ..schemas.common import Notice, notice
from ..schemas.mechanisms import Mechanism
from ..tables.engine import Progress
from ..tables.errors import settled
from ..tables.mechanism_files import MechanismFile, path_beside, record_beside
from ..tables.options import ColumnOptions, FileOptions
from ..tables.rewriting import Job, rewrite
from ..tables.rows import Json
from ..tables.saving import Output, writing
from .leaks import LeakFinder
from .randomizer import Randomizer

_WEAK_EPSILON = 10


def privatize_file(
    file: Path,
    output: Output,
    given: Json,
    columns: ColumnOptions,
    drop: list[str],
    options: FileOptions,
    progress: Progress | None,
) -> tuple[str, list[Notice]]:
    """`given` is the mechanism. Gives a paragraph that says what was done, and the warnings."""
    _check_columns(file, columns, drop)
    mechanism, source = _read(given)
    _check_order(mechanism, columns.group)
    randomizer = Randomizer(source, columns.group, columns.missing)
    leaks = LeakFinder(columns.group, columns.person, randomizer.is_group)
    job = Job(
        columns=columns.group,
        person=columns.person,
        dropped=drop,
        replace=randomizer,
        is_value=randomizer.is_group,
        mentions_a_value=randomizer.mentions_a_group,
        observer=leaks,
        encoding=options.encoding,
        no_header=options.no_header,
        progress=progress,
    )
    record_files = _records_of(output)
    warnings = [notice("file_replaced.copy", name=output.name)] if output.replaces else []
    # The record takes its place first, so that no table of reports ever stands without one.
    with writing(*record_files, output) as (*record_drafts, table):
        warnings += rewrite(file, table, job)
        if randomizer.nonrespondent == randomizer.rows:
            template = "No row has a group in {names}, so there is nothing to privatize."
            raise QuestionError(template, names=listing(columns.group))
        warnings += settled(_leaks(leaks, randomizer), columns.accept)
        held = len(columns.group) if randomizer.splits else 1
        record = MechanismFile(
            mechanism=mechanism,
            columns=columns.group[:held],
            emptied_columns=columns.group[held:],
            missing=[*columns.missing, *randomizer.non_answers],
            person=columns.person,
            table_bytes=table.stat().st_size,
        )
        for draft in record_drafts:
            draft.write_text(json.dumps(record.model_dump(), indent=2) + "\n", encoding="utf-8")
    epsilon = float(source.mechanism.epsilon)
    warnings += _warnings(randomizer, record, epsilon)
    return _what_was_done(output, record_files, record, randomizer, epsilon), warnings


def _leaks(leaks: LeakFinder, randomizer: Randomizer) -> Iterator[Notice]:
    """They are looked for while the draft is written, and it takes the output's place only if none stops."""
    yield from leaks.findings()
    if randomizer.follows_the_order:
        yield notice("sorted_rows")


def _check_columns(file: Path, columns: ColumnOptions, drop: list[str]) -> None:
    named = [*columns.group, columns.person] if columns.person else columns.group
    if not columns.group or len(set(map(folded, named))) < len(named):
        raise QuestionError("Give `group` once for each column to replace, and another column as any `person`.")
    if not set(map(folded, drop)).isdisjoint(map(folded, named)):
        raise QuestionError("`drop` is for other columns than the `group` and the `person`.")
    earlier = record_beside(file)
    if earlier is not None:
        raise QuestionError(
            "{file} says that {names} is privatized already. Start from the true table, and give every attribute at "
            "once.",
            file=path_beside(file).name,
            names=listing(earlier.columns),
        )


def _what_was_done(
    output: Output, record_files: list[Output], record: MechanismFile, randomizer: Randomizer, epsilon: float
) -> str:
    if record_files:
        files = f"Wrote {output.name} and {record_files[0].name}; hand over both. "
    else:
        files = f"Wrote {output.name}. Hand this over with it, as its mechanism file: {record.model_dump_json()}\n"
    mechanism = in_words(record.mechanism["type"], epsilon).rstrip(",")
    ungrouped = randomizer.nonrespondent
    unchanged = f", and {ungrouped:,} with no group stay so" if ungrouped else ""
    return (
        f"{files}{randomizer.rows - ungrouped:,} rows went through {mechanism}{unchanged}.\n"
        "Whoever ran this saw the true values: the guarantee holds only against those who get the copy. The other"
        " columns are unchanged, and may still predict the group. A second copy spends ε again."
    )


def _records_of(output: Output) -> list[Output]:
    """The mechanism file stands beside the file that a link leads to, and replaces any beside the link."""
    if output.is_stream:
        return []
    is_link = output.name.is_symlink()
    paths = [path_beside(output.file if is_link else output.name)]
    if is_link and path_beside(output.name).exists():
        paths.append(path_beside(output.name))
    return [Output(path, output.inputs) for path in paths]


def _read(document: Json) -> tuple[Json, core.Reporting]:
    try:
        mechanism = TypeAdapter[Mechanism](Mechanism).validate_python(document)
        if mechanism.type == "central":
            raise QuestionError("Noise on counts gives no table. Use aggregate with `central_epsilon`.")
        groups = domain_of(mechanism, Limits())
        if groups is None:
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
    return mechanism.model_dump(exclude_none=True), source


def _check_order(mechanism: Json, columns: list[str]) -> None:
    """Two attributes that share their values, such as yes and no, would swap their ε in silence."""
    names = [folded(part["name"]) for part in mechanism.get("attributes", ())]
    if names != list(map(folded, columns)) and sorted(names) == sorted(map(folded, columns)):
        raise QuestionError("Give `group` in the order of the product's attributes: {names}.", names=listing(names, 8))


def _warnings(randomizer: Randomizer, record: MechanismFile, epsilon: float) -> Iterator[Notice]:
    if epsilon > _WEAK_EPSILON:
        strength = "has no finite ε" if epsilon == math.inf else f"has an ε above {_WEAK_EPSILON}"
        yield notice("weak_mechanism", strength=strength)
    if record.emptied_columns:
        yield notice("intersection_emptied", names=listing(record.columns))
    if randomizer.incomplete_rows:
        yield notice("intersection_emptied.partial", rows=randomizer.incomplete_rows)
    if randomizer.non_answers:
        yield notice("non_answer.copy", names=listing(list(randomizer.non_answers)))
