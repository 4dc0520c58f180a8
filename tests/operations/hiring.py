"""A small table of applicants."""

from tests.support import (
    NONE,
    ask,
    events,
)

TABLE = {"a": (4000, 9000), "b": (2400, 4000), "c": (1600, 4000), "tiny": (9, 10)}


def plain(table=TABLE, **options):
    return ask("audit", mechanism=NONE, population=events(table), **options)


def column(rows, field):
    return [row[field] for row in rows]
