from connectors.lifecycle import upgrade_connector
from datasources.trail.finding import find_key
from datasources.trail.trails import trail_of
from tests.connecting import make_connector, pipe
from tests.loading import make_dataset, priced, run
from tests.members import make_member, signed_in
from tests.streams import Shop, make_stream, sync


def test_a_trail_names_each_revision_and_the_shops_reply(db, receiver):
    products, load = make_dataset(sku="text", price="decimal"), pipe("LoadDataset", dataset="products")
    receiver.default = Shop()
    stream, connector = make_stream(receiver, dataset=products), make_connector(load)
    run(connector.process, priced(a=1))
    upgrade_connector(connector, {"id": "feed", "pipes": [pipe("Filter", condition="price > 0"), load]})
    run(connector.process, priced(a=2))
    sync(stream)
    trail = trail_of(products, "a")
    assert [change["origin"]["made_by"][-10:] for change in trail["changes"]] == ["revision 2", "revision 1"]
    (sent,) = trail["deliveries"]
    assert (sent["stream"], sent["answer"], "thanks" in sent["reply"]) == ("to-shop", "Delivered", True)
    assert find_key([products.organization_id], "a")["deliveries"] == [sent]
    assert (
        "thanks"
        in signed_in(make_member()).get(f"/admin/datasources/dataset/{products.pk}/record/?key=a").text
    )
