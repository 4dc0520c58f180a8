"""The recorded requests, and the part of each answer that is promised.

`python -m tests.compatibility.answers` sends each request again and rewrites `released_answers.jsonl`.
"""

import html
import json
import re
from pathlib import Path

import pytest

from tests.support import reply

RECORD = Path(__file__).with_name("released_answers.jsonl")
_WORDING = ("summary", "message", "detail", "template", "parameters", "version", "withstands")


def recorded():
    return [json.loads(line) for line in RECORD.read_text(encoding="utf-8").splitlines()]


def promised(answer):
    """Wording may improve, and warnings may be added; the figures and the codes are the promise."""
    if isinstance(answer, list):
        return list(map(promised, answer))
    if not isinstance(answer, dict):
        return answer
    kept = {key: promised(value) for key, value in answer.items() if key not in _WORDING}
    return kept | ({"warnings": {one["code"]: True for one in answer["warnings"]}} if "warnings" in answer else {})


def promised_of_page(page):
    """A report's verdict, the request that it holds, and the numbers in each row of its tables."""
    rows = re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', re.sub(r"<svg.*?</svg>", "", page, flags=re.S), re.S)
    return {
        "verdict": re.search(r'<meta name="verdict" content="(\w*)"', page)[1],
        "request": json.loads(html.unescape(re.search(r'<pre id="request"[^>]*>(.*?)</pre>', page, re.S)[1])),
        "rows": [" ".join([html.unescape(name), *re.findall(r"[−+]?\d[\d.,]*", cells)]) for name, cells in rows],
    }


def changes(now, then, closeness, place=""):
    """The new value at each place where an answer departs from the recorded one. It may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(key, now.get(key, "absent"), old) for key, old in then.items()]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        parts = [(index, *pair) for index, pair in enumerate(zip(now, then, strict=True))]
    else:
        return {} if now == (pytest.approx(then, **closeness) if isinstance(then, float) else then) else {place: now}
    found = (changes(new, old, closeness, f"{place}/{key}") for key, new, old in parts)
    return {at: value for part in found for at, value in part.items()}


def answered(case):
    status, answer = reply(case["route"], case["request"])
    return {"status": status, "answer": promised_of_page(answer) if isinstance(answer, str) else promised(answer)}


if __name__ == "__main__":
    lines = [json.dumps(case | answered(case), separators=(",", ":"), ensure_ascii=False) for case in recorded()]
    RECORD.write_text("\n".join(lines) + "\n", encoding="utf-8")
