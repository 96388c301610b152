"""The fixtures that every other test relies on."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.http import HttpResponse
from django.urls import path
from redis import Redis as RedisClient


@pytest.fixture(scope="module")
def old_thread():
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.mark.parametrize("turn", [1, 2])
def test_every_thread_sees_the_commits_of_a_clean_database(database, old_thread, turn):
    assert connection.vendor == database.vendor
    assert not default_storage.exists("left-over")
    default_storage.save("left-over", ContentFile(b"x"))
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE made_at_run_time (id integer)")
    User.objects.create(username=f"user-{turn}")

    names = old_thread.submit(lambda: [user.username for user in User.objects.all()]).result()

    assert names == [f"user-{turn}"]


def test_the_admin_client_uses_the_tests_database(admin_client, database):
    assert connection.vendor == database.vendor
    assert admin_client.session["_auth_user_id"] == str(User.objects.get().pk)


def test_the_command_shares_the_tests_database(each_installation):
    User.objects.create(username="seen-from-outside")

    assert "seen-from-outside" in each_installation.run("dumpdata", "auth.user").stdout


def test_redis_comes_back_empty_on_the_same_port(redis):
    RedisClient.from_url(redis.url).set("message", "1")
    redis.restart()

    assert RedisClient.from_url(redis.url).keys() == []


def test_a_script_error_in_a_page_is_noticed(page, page_faults, sqlite):
    with page.expect_event("pageerror"):
        page.set_content("<script>throw new Error('broken')</script>")

    assert "broken" in page_faults.pop()
    assert User.objects.count() == 0


def test_the_live_server_answers_from_the_tests_database(database, live_server, page, settings):
    settings.ROOT_URLCONF = __name__
    User.objects.create(username=database.vendor)

    page.goto(live_server.url)

    assert page.inner_text("body") == database.vendor


urlpatterns = [path("", lambda request: HttpResponse(User.objects.get().username))]
