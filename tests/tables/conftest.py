import pytest

from privacy_cost.tables import (
    Aggregation,
    aggregate_file,
    files,
)
from tests.tables.small_table import SELECTED


@pytest.fixture(params=["forgiving", "direct"])
def read(request, tmp_path, monkeypatch):
    if request.param == "direct":
        monkeypatch.setattr(files, "DIRECT_READ_BYTES", 0)

    def read(content, columns=SELECTED, **options):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return aggregate_file(tmp_path / "table", Aggregation(**columns), **options)

    return read
