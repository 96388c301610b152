from urllib.parse import quote

import environ
import pytest

import edl
from edl.alerts.sending import send_owed, send_test
from edl.engine.steering import discard_request
from edl.models import Alert, AlertChannel, Organization
from tests.loading import make_dataset, run
from tests.monitoring import all_running, watch
from tests.servers.mail import PASSWORD, USER, MailServer
from tests.servers.process import HOST, free_port

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


@pytest.fixture
def server(db, tmp_path, settings, monkeypatch):
    with MailServer(tmp_path) as server:
        url = f"smtp+tls://{USER}:{quote(PASSWORD, safe='')}@{HOST}:{server.port}"
        for name, value in environ.Env.email_url_config(url).items():
            setattr(settings, name, value)
        settings.LOADBAY_HAS_EMAIL = True
        monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
        yield server


def channel(*to):
    owner = Organization.objects.named()
    return AlertChannel.objects.create(organization=owner, key="desk", type="email", options={"to": to})


def test_an_incident_is_mailed_again_until_it_is_taken_and_once_when_it_clears(server):
    all_running(), channel("desk@shop.example", "nobody@shop.example")
    request = run(make_dataset(sku="text"), '[{"sku": ', name="Größen\nBcc: x.json")
    server.replies.append("451 Try later")
    watch()
    assert Alert.objects.get().error.endswith("451 Try later")
    Alert.objects.update(due_at=request.requested_at)
    send_owed(), discard_request(request), watch(), watch()
    recipients, (tried, opened, cleared) = zip(*server.mails, strict=True)
    assert recipients == (["desk@shop.example"],) * 3
    assert tried["Message-ID"] == opened["Message-ID"] != cleared["Message-ID"]
    assert cleared["Subject"] == "[Loadbay] Cleared: load-products: 1 Request failed"
    assert ("Größen" in opened.get_content(), opened["Bcc"]) == (True, None)


@pytest.mark.parametrize("others", [(), ("desk@shop.example",)])
def test_a_test_message_names_a_refused_address(server, others):
    with pytest.raises((edl.Refused, edl.Unavailable), match=r"nobody@shop.example \(550 No such user\)"):
        send_test(channel("nobody@shop.example", *others))


def test_a_domain_with_an_umlaut_is_reached(server):
    send_test(channel("desk@bücher.example"))
    assert server.mails[0][0] == ["desk@xn--bcher-kva.example"]


def test_a_wrong_password_an_unknown_certificate_and_no_server_are_each_named(server, settings, monkeypatch):
    desk = channel("desk@shop.example")

    def failure():
        with pytest.raises(edl.Unavailable) as caught:
            send_test(desk)
        return str(caught.value)

    settings.EMAIL_HOST_PASSWORD = "mistaken"
    assert "535 5.7.8 Authentication credentials invalid" in failure()
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "certificate verify failed" in failure()
    settings.EMAIL_PORT = free_port()
    assert "Connection refused" in failure()
    assert server.mails == []
