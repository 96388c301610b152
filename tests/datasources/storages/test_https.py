import gzip
from email.utils import formatdate

import pytest

from edl.errors import LoadbayError, Refused, Unavailable
from tests.servers.receiver import Answer


@pytest.fixture
def web(new_remote):
    return new_remote("https")


def fetched(web, tmp_path, **options):
    with web.storage(**options) as storage:
        storage.download(file := storage.stat("/a.csv"), tmp_path / "a.csv")
    return file, (tmp_path / "a.csv").read_bytes()


def test_it_cannot_list_and_says_what_to_do(web):
    with web.storage() as storage, pytest.raises(Refused, match="exact file name"):
        list(storage.list("/"))


def test_an_address_without_tls_is_refused(web):
    with pytest.raises(Refused, match="must start with https"):
        web.storage(url=web.options["url"].replace("https", "http"))


def test_without_an_etag_the_time_is_the_version(web, tmp_path):
    versions = set()
    for time in (1000, 1000, 2000):
        web.server.default = Answer(body="a", headers={"Last-Modified": formatdate(time, usegmt=True)})
        versions.add(fetched(web, tmp_path)[0].version)

    assert len(versions) == 2


def test_a_feed_that_is_generated_for_each_call_has_no_version_and_downloads(web, tmp_path):
    web.server.default = lambda call: Answer(
        body="a" * len(web.server.calls), headers={"Last-Modified": formatdate(usegmt=True)}
    )

    file, content = fetched(web, tmp_path)

    assert (file.version, file.size, content) == ("", None, b"aa")


def test_a_signed_link_that_answers_only_get_is_fetched(web, tmp_path):
    def signed(call):
        if call.method != "GET" or call.query != {"sig": "link-4711"}:
            return 403
        if call.headers["Range"]:
            return Answer(206, "a", {"ETag": '"1"', "Content-Range": "bytes 0-0/3"})
        return Answer(200, "abc", {"ETag": '"1"'})

    web.server.default = signed

    file, content = fetched(web, tmp_path, query="?sig=link-4711")

    assert (file.size, content) == (3, b"abc")


def test_a_server_that_compresses_unasked_gives_the_plain_file(web, tmp_path):
    web.server.default = Answer(body=gzip.compress(b"abc"), headers={"Content-Encoding": "gzip", "ETag": "1"})

    assert fetched(web, tmp_path)[1] == b"abc"


def test_a_reply_that_breaks_off_delivers_nothing(web, tmp_path):
    web.server.default = Answer(body="half", headers={"Content-Length": 9, "Connection": "close"})

    with pytest.raises(Unavailable):
        fetched(web, tmp_path)

    assert not (tmp_path / "a.csv").exists()


def test_testing_tells_a_wrong_password_from_a_folder_without_a_page(web):
    with web.storage(user="partner", password="wrong-4711") as storage:
        assert "answers 404 there" in storage.test()
        web.server.default = 401
        with pytest.raises(LoadbayError, match="credentials were refused"):
            storage.test()
