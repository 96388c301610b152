import pytest

from edl.http import CallFailed, HttpClient
from edl.http.addresses import check_address, origin_of


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "fe80::1%eth0",
        "fd00:ec2::254",
        "::",
    ],
)
def test_link_local_and_metadata_addresses_are_refused(address):
    with pytest.raises(CallFailed, match="LOADBAY_HTTP_ALLOWED_NETWORKS"):
        check_address(address)


def test_settings_can_allow_one_address_of_a_refused_range(settings):
    settings.LOADBAY_HTTP_ALLOWED_NETWORKS = ["169.254.7.7"]
    check_address("169.254.7.7")
    with pytest.raises(CallFailed):
        check_address("169.254.7.8")


def test_the_check_comes_before_the_connection(receiver, settings):
    settings.LOADBAY_HTTP_BLOCKED_NETWORKS = ["127.0.0.0/8"]
    with pytest.raises(CallFailed, match="blocked address"):
        HttpClient().get(receiver.url)
    assert receiver.calls == []


@pytest.mark.parametrize(
    "url", ["file:///tmp/a", "shop.example", "http://a:b@shop.example", "http://h:x", "http://["]
)
def test_only_plain_http_urls_are_called(url):
    with pytest.raises(CallFailed, match="The address"):
        origin_of(url)
