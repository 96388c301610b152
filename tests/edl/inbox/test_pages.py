from connectors.outbound.steering import drain
from edl.inbox.groups import groups_of
from edl.models import Cause, Line
from edl.roles import OPERATOR, VIEWER
from tests.api import Api
from tests.loading import column, counts, finish, priced, run
from tests.members import make_member, make_organization, signed_in
from tests.streams import Shop, make_stream


def test_a_form_changes_only_what_was_edited_and_goes_on_to_the_next_error(products):
    request = run(products, 'sku,name,price\na,"One\nTwo",<b>\nb,B,y\n')
    first, second = Line.objects.filter(single=True).order_by("pk")
    ann, page = signed_in(make_member(role=OPERATOR, name="ann")), f"/admin/inbox/lines/{first.pk}/"
    assert "&lt;b&gt;" in ann.get(f"/admin/inbox/{first.digest}/").text
    answer = ann.post(page, {"v0": "a", "v1": "One\r\nTwo", "v2": "1"})
    assert answer.url == f"/admin/inbox/lines/{second.pk}/"
    finish(request)
    assert column(products, "name") == {"a": "One\nTwo"}
    assert "<td>ann</td><td>Fixed</td><td>1</td><td>price: &quot;&lt;b&gt;&quot; →" in ann.get(page).text
    assert "not an open error" in ann.post(page, {"action": "discard"}).text


def test_a_group_is_paged_across_its_requests(products):
    for start in (0, 40):
        run(products, priced(**{f"k{n}": "x" for n in range(start, start + 40)}))
    ann, page = signed_in(make_member()), f"/admin/inbox/{Cause.objects.first().digest}/"
    first = ann.get(page).context
    lines = first["lines"] + ann.get(page, first["more"]).context["lines"]
    assert [line.key for line in lines] == [f"k{n}" for n in range(80)]


def test_strangers_see_nothing_and_viewers_change_nothing(products):
    request = run(products, priced(a="secret"))
    line = request.lines.get(single=True)
    pages = [f"/admin/inbox/{line.digest}/", f"/admin/inbox/lines/{line.pk}/"]
    other = make_organization("other")
    stranger, viewer = signed_in(make_member(other)), signed_in(make_member(role=VIEWER))
    for page in pages:
        assert "secret" in viewer.get(page).text
        assert viewer.post(page, {"action": "discard"}).status_code == 403
        assert "secret" not in stranger.get(page, follow=True).text
        stranger.post(page, {"action": "discard"})
    assert [user.get("/admin/inbox/download/").status_code for user in (viewer, stranger)] == [200, 302]
    assert Api(other).get("errors").json() == []
    assert Api(other).post(f"errors/{line.digest}/discard").status_code == 404
    assert counts(request) == {"read": 1, "rejected": 1}


def test_the_api_has_the_same_actions(products):
    request, api = run(products, priced(a="free", b="x", c="y", d="z")), Api()
    (cause,) = api.get("errors").json()
    assert (cause["title"], cause["size"]) == ("price is not a number", 4)
    assert b"".join(rejects := api.get(f"requests/{request.pk}/rejects")).startswith(b"PK")
    described = api.get("schema").json()["paths"]["/api/v1/requests/{id}/rejects"]["get"]["responses"]
    assert list(described["200"]["content"]) == [rejects["Content-Type"]]
    assert api.post(f"errors/{cause['id']}/replace", {"old": "free", "new": "0"}).json()["size"] == 1
    b, c, _ = (
        f"requests/{request.pk}/lines/{line.pk}"
        for line in request.lines.filter(status="ERROR").order_by("pk")
    )
    assert api.post(f"{b}/fix", {"values": {"cost": "2"}}).status_code == 409
    assert api.post(f"{b}/fix", {"values": {"price": "2"}}).status_code == 202
    assert api.post(f"{c}/discard").json()["counts"]["skipped"] == 1
    assert api.post(f"errors/{cause['id']}/discard").json()["size"] == 1
    assert (finish(request).status, column(products)) == ("SUCCESS", {"a": 0, "b": 2})


def test_a_streams_error_has_a_readable_title_and_shows_no_bookkeeping(products, receiver):
    receiver.default = Shop(refuses=lambda item: True)
    stream = make_stream(receiver, dataset=products, max_retries=0)
    run(products, "sku,price\na,1\n")
    drain(stream, timeout=20)
    (group,), browser = groups_of(Cause.objects.all()), signed_in(make_member())
    assert group.title.startswith("key: http://")
    page = browser.get(f"/admin/inbox/lines/{Line.objects.get(status='ERROR').pk}/").text
    assert ("has no such category" in page, "Retry" in page, "attempts" in page) == (True, True, False)
