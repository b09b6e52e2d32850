"""A table reads the same whichever program saved it."""

import pytest
from saved_files import FILES

import hanka


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_its_program_saves_it(tmp_path, name):
    write, expected = FILES[name]
    write(path := tmp_path / name)
    assert list(hanka.read(path).to_dict(as_series=False).items()) == list(expected.items())
