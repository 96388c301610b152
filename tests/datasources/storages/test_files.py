import posixpath
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from datasources.storages.files import clean_path, is_plain_name, under
from edl.errors import Refused

paths = st.lists(st.sampled_from(["/", "/", ".", "..", "a", " ", "\\", "\n", "é"]), max_size=8).map("".join)


@given(paths)
def test_a_path_that_is_accepted_stays_under_the_root_and_is_clean(path):
    with suppress(Refused):
        full = under("/srv/in", clean_path(path))
        assert posixpath.normpath(full) == full
        assert f"{full}/".startswith("/srv/in/")
        assert clean_path(clean_path(path)) == clean_path(path)


@given(paths.filter(is_plain_name))
def test_a_name_that_is_listed_can_be_asked_for(name):
    assert clean_path(f"/in/{name}") == f"/in/{name}"
