import pytest

import hanka


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read that."""

    def saved(content, name="table.csv", **options):
        path = tmp_path / "解析 結果" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return hanka.read(path, **options)

    return saved
