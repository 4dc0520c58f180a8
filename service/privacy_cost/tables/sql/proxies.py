"""Proxy cells: each row's probabilities, rescaled to add up to 1 and rounded to a grid."""

from ...definitions.proxies import CELLS_PER_UNIT, proxy_rounding
from .phrases import double


def proxy_steps(width: int, forgiving: bool) -> dict[str, str]:
    """From `pc_rows`. `whole` is NULL for a row with no usable proxy. If that row has part of one it is `unusable`,
    and then `proxied` is NULL unless that is forgiven."""
    chances = [f"chance_{at}" for at in range(width)]
    slack = proxy_rounding(width)
    adds_up = " OR ".join(
        f"added BETWEEN {double(unit * (1 - slack))} AND {double(unit * (1 + slack))}" for unit in (1, 100)
    )
    whole = f"CASE WHEN ({adds_up}) AND LEAST({', '.join(chances)}) >= 0 THEN added END"
    cell = " + ".join(
        f"CAST(FLOOR({CELLS_PER_UNIT} * {chance} / whole + 0.5) AS BIGINT) * {(CELLS_PER_UNIT + 1) ** at}"
        for at, chance in enumerate(chances)
    )
    unusable = f"CASE WHEN whole IS NULL AND COALESCE({', '.join(chances)}) IS NOT NULL THEN 1 ELSE 0 END"
    proxied = "0" if forgiving else f"NULLIF({unusable}, 1)"
    return {
        "pc_added": f"SELECT *, {' + '.join(chances)} AS added FROM pc_rows",
        "pc_whole": f"SELECT *, {whole} AS whole FROM pc_added",
        "pc_proxied": f"SELECT *, {cell} AS proxy_cell, {unusable} AS unusable, {proxied} AS proxied FROM pc_whole",
    }


def cell_means(width: int) -> str:
    """Over the whole cell: a mean over one report's rows would depend on who answered, and bias the audit."""
    people, *sums = (
        f"SUM(SUM({name})) OVER (PARTITION BY proxy_cell)" for name in ("n", *(f"proxy_{at}" for at in range(width)))
    )
    means = (f"CAST(FLOOR(1000000 * {column} / {people} + 0.5) AS DOUBLE) / 1000000" for column in sums)
    return f"CASE WHEN proxy_cell IS NOT NULL AND {people} > 0 THEN [{', '.join(means)}] END"
