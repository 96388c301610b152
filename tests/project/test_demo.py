from edl.models import Request
from scheduler import demo
from scheduler.models import FailedMessage
from tests.admin_walk import windows

#: The server fills the first as it runs, and the second shows its defaults.
_WITHOUT_ROWS = {"edl.Incident", "scheduler.Setup"}


def test_the_demo_has_rows_for_every_window_and_adds_its_messages_once(installation):
    installation.serve(command="demo")
    installation.close()
    listed = [model for model, window in windows().items() if getattr(window, "menu", None)]
    assert FailedMessage in listed
    assert {model._meta.label for model in listed if not model.objects.exists()} <= _WITHOUT_ROWS

    before = Request.objects.count()
    demo.populate(Request.objects.earliest("pk").organization)
    assert Request.objects.count() == before
    assert list(FailedMessage.objects.values_list("state", flat=True)) == ["DEAD"] * 3
    assert Request.objects.get(process__processor="dispatch-messages").processed == 1
