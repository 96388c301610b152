import json
import logging
from urllib.parse import quote_plus

import pytest

from edl.secrets import remember, scrub

SECRET = 'wisté "ria"/42\\'


@pytest.mark.parametrize("spell", [str, repr, json.dumps, quote_plus])
def test_a_secret_is_hidden_however_it_is_quoted(spell):
    assert scrub(f"a {spell(remember(SECRET))} b").replace('"', "").replace("'", "") == "a ******** b"


def test_a_secret_that_holds_another_is_hidden_whole():
    assert scrub(f"{remember('iris-77')} {remember('iris-77-longer')}") == "******** ********"


def test_any_logger_hides_it_in_arguments_and_tracebacks(caplog):
    try:
        raise ValueError(f"login failed for {remember(SECRET)}")
    except ValueError:
        logging.getLogger("some.library").exception("with %(password)r", {"password": SECRET})
    assert "with '********'" in caplog.text
    assert "ValueError: login failed for ********" in caplog.text
    assert "wist" not in caplog.text
