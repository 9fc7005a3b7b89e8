import pytest
from observe.observed_programs import write_tables


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """A folder with the tables that the programs read."""
    folder = tmp_path_factory.mktemp("programs")
    write_tables(folder)
    return folder
