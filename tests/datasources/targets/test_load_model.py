import uuid
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection, models
from django.db.models.query_utils import DeferredAttribute
from django.test.utils import isolate_apps

import edl
from datasources.signals import rows_changed
from datasources.targets.references import reference
from edl.models import Configuration, Process
from tests.api import make_organization
from tests.loading import counts, errors, make_process, registered, run
from tests.shop.models import Brand, Offer, Product, Remark


@pytest.fixture
def loading(db, settings):
    settings.LOADBAY_MODELS = [
        "shop.Product",
        "shop.Brand",
        "shop.Offer",
        "shop.Remark",
        "auth.User",
        "edl.ApiKey",
    ]

    def process(model="shop.Product", key_fields=("sku",), **options):
        options |= {"model": model, "key_fields": list(key_fields)}
        return make_process("load-model", f"p{Process.objects.count()}", options=options)

    return process


@pytest.fixture
def heard():
    def note(sender, pks, deleted, **_):
        calls.append((sender, sorted(pks), deleted, connection.in_atomic_block))

    calls = []
    rows_changed.connect(note)
    yield calls
    rows_changed.disconnect(note)


def test_absent_fields_get_defaults_on_create_and_are_left_alone_on_update(database, loading, heard):
    process, acme = loading(), Brand.objects.create(code="acme")
    first = [
        {"sku": "A", "name": "Anvil", "brand": "acme", "price": "1.50", "details": {"kg": Decimal("0.10")}},
        {
            "sku": "B",
            "name": "Bolt",
            "stock": 1,
            "size": "L",
            "note": None,
            "seen_at": "2026-01-02T03:04:05Z",
        },
    ]
    assert counts(run(process, first)) == {"read": 2, "created": 2}
    a, b = Product.objects.order_by("sku")
    assert (a.brand, a.price, a.stock, a.size, a.details) == (acme, Decimal("1.5"), 7, "S", {"kg": 0.1})
    assert (b.brand, b.stock, b.note, b.details, b.shelf_life) == (None, 1, "", {}, timedelta(days=3))
    assert a.token != b.token
    assert counts(run(process, first)) == {"read": 2, "unchanged": 2}

    assert counts(run(process, [{"sku": "A", "stock": 2}, {"sku": "B", "stock": 1}]))["updated"] == 1
    now_a, now_b = Product.objects.order_by("sku")
    assert (now_a.name, now_a.brand, now_a.stock, now_a.created_at) == ("Anvil", acme, 2, a.created_at)
    assert now_a.changed_at > a.changed_at
    assert now_b.changed_at == b.changed_at
    assert heard == [(Product, sorted([a.pk, b.pk]), False, True), (Product, [a.pk], False, True)]


BAD = [
    ({"name": "n" * 21}, f'name: "{"n" * 21}" is longer than 20 characters.'),
    ({"name": None}, "name: It needs a value."),
    ({"name": ""}, "name: It needs a value."),
    ({"price": "1.005"}, 'price: "1.005" has more than 2 decimal places.'),
    ({"price": "-10000"}, 'price: "-10000" has more than 4 digits before the decimal point.'),
    ({"stock": -1}, 'stock: "-1" is not between 0 and 32,767.'),
    ({"size": "M"}, 'size: "M" is not one of "S", "L".'),
    ({"contact": "x"}, 'contact: "x" is not valid: Enter a valid email address.'),
    ({"token": "x"}, 'token: "x" is not a UUID.'),
    ({"brand": "nobody"}, 'brand: "nobody" is not the code of any brand.'),
    ({"colour": "red"}, "colour: shop.Product cannot load this field."),
    ({"id": 1}, "id: shop.Product cannot load this field."),
]


def test_a_value_that_the_model_cannot_hold_rejects_its_item_by_row_field_and_value(database, loading):
    items = [{"sku": f"S{n}", "name": "ok", **bad} for n, (bad, _) in enumerate(BAD)]
    good = {"sku": "good", "name": "ü" * 20, "price": "9999.9900", "token": str(uuid.UUID(int=10)).upper()}
    request = run(loading(), [*items, {"sku": "nameless"}, good])
    assert errors(request) == [
        *(f"Item {n}, {message}" for n, (_, message) in enumerate(BAD, 1)),
        f"Item {len(BAD) + 1}, name: A new row needs this field, which has no default.",
    ]
    assert list(Product.objects.values_list("price", "token")) == [(Decimal("9999.99"), uuid.UUID(int=10))]


def test_a_constraint_rejects_its_item_alone(database, loading):
    request = run(loading(), "sku,name,ean\nZ,a,1\nB,b,1\nC,forbidden,3\nD,d,4")
    taken, forbidden = errors(request)
    assert taken.startswith("Row 3: The database refused it:")
    assert "ean" in taken
    assert forbidden.startswith("Row 4: The database refused it:")
    assert "product_name_allowed" in forbidden
    assert sorted(Product.objects.values_list("sku", flat=True)) == ["D", "Z"]


def test_an_unknown_column_stops_a_file_unless_it_is_to_be_ignored(loading):
    feed = "SKU,name,Colour,stock\nA,Anvil,red,1"
    assert 'shop.Product cannot load "Colour"' in run(loading(), feed).response
    assert not Product.objects.exists()
    assert counts(run(loading(ignore_fields=["colour", "stock"]), feed))["created"] == 1
    assert Product.objects.get().stock == 7
    assert counts(run(loading(unknown_fields="ignore"), feed))["updated"] == 1


def test_a_window_of_nothing_but_bad_items_is_rejected(loading):
    assert counts(run(loading(), [{"sku": "A", "brand": "x", "colour": "red"}])) == {"read": 1, "rejected": 1}


def test_a_row_may_refer_to_an_earlier_row_of_its_own_file(loading):
    rows = [("z", None), ("b", "z"), ("c", "later"), ("a", "b"), ("later", None)]
    request = run(loading("shop.Brand", ["code"]), [{"code": code, "parent": up} for code, up in rows])
    assert errors(request) == ['Item 3, parent: "later" is not the code of any brand.']
    assert Brand.objects.get(code="a").parent.parent.code == "z"


def test_a_foreign_key_can_be_part_of_the_key(database, loading, heard):
    Product.objects.create(sku="A", name="Anvil")
    feed = [{"product": "A", "quantity": 1, "amount": "0.00000001"}]
    unclear = run(loading("shop.Offer", ["product", "quantity"]), feed)
    assert "Set the option references" in unclear.response
    process = loading("shop.Offer", ["product", "quantity"], references={"product": "sku"})
    assert [counts(run(process, feed)).popitem()[0] for _ in range(2)] == ["created", "unchanged"]
    run(process, [feed[0] | {"amount": 2}])
    assert heard[-1][1] == [Offer.objects.get(amount=2).pk]
    long = run(process, [feed[0] | {"amount": "1234567890.1234567"}])
    assert len(errors(long)) == (database.vendor == "sqlite")


@pytest.fixture
def offers(db):
    anvil = Product.objects.create(sku="A", name="Anvil")
    return [Offer.objects.create(product=anvil, quantity=quantity, amount=1) for quantity in (1, 10)]


def test_a_natural_key_of_several_fields_comes_in_a_column_for_each(database, loading, offers):
    feed = "text,offer.product,offer.quantity\nTen,A,10\nNone,,\nFive,A,5\nHalf,A,\nOther,B,1\n"
    assert '"offer.product" names its row' in run(loading("shop.Remark", ["text"]), feed).response
    process = loading("shop.Remark", ["text"], references={"offer.product": "sku"})
    run(process, [{"text": "None", "offer.product": "A", "offer.quantity": 1}])
    cause = "is not the product and quantity of any offer."
    assert errors(run(process, feed)) == [
        f'Row {row}, offer: "{key}" {cause}' for row, key in [(4, "A, 5"), (5, "A, "), (6, "B, 1")]
    ]
    assert dict(Remark.objects.values_list("slug", "offer")) == {"ten": offers[1].pk, "none": None}
    moved = run(process, [{"text": "Ten"}, {"text": "None", "offer.product": "A", "offer.quantity": 1}])
    assert counts(moved) == {"read": 2, "updated": 1, "unchanged": 1}
    assert dict(Remark.objects.values_list("slug", "offer")) == {"ten": offers[1].pk, "none": offers[0].pk}


def test_a_natural_key_of_several_fields_can_find_the_row(database, loading, offers):
    process = loading(
        "shop.Remark", ["offer"], references={"offer": "quantity, product", "offer.product": "sku"}
    )
    head = "offer.product,offer.quantity,text\n"
    assert counts(run(process, head + "A,1,x\nA,10,y\nA,1,z\n")) == {"read": 3, "created": 2, "skipped": 1}
    assert counts(run(process, head + "A,10,w\n")) == {"read": 1, "updated": 1}
    assert dict(Remark.objects.values_list("offer__quantity", "text")) == {1: "z", 10: "w"}


def test_a_row_made_in_bulk_equals_one_that_the_model_makes(database, loading):
    before = Product.objects.create(sku="A", name="Anvil")
    run(loading(), "sku,name\nB,Anvil\n")
    made, loaded = Product.objects.order_by("sku").values()
    differing = {name for name in made if made[name] != loaded[name]}
    assert differing == {"id", "sku", "token", "created_at", "changed_at"}
    assert Product.objects.filter(created_at__gt=before.created_at, token=loaded["token"]).count() == 1


@isolate_apps("tests.shop")
def test_a_natural_key_in_a_parents_table_is_refused_by_name(db):
    def model(name, base=models.Model, **fields):
        return type(name, (base,), {"__module__": "tests.shop.models", **fields})

    store = model("Store", model("Place", code=models.CharField(max_length=9, unique=True)))
    link = model("Visit", store=models.ForeignKey(store, models.CASCADE))._meta.get_field("store")
    with pytest.raises(edl.Refused, match=r'"code" is not a unique .* in the table of shop\.Store'):
        reference("store", link, {"store": "code"})


class Capitals(DeferredAttribute):
    def __set__(self, instance, value):
        instance.__dict__[self.field.attname] = value.upper()


def set_in_capitals(instance, name, value):
    instance.__dict__[name] = value.upper() if name == "name" else value


@pytest.mark.parametrize(
    ("name", "own"), [("name", Capitals(Product._meta.get_field("name"))), ("__setattr__", set_in_capitals)]
)
def test_a_model_that_sets_its_own_attributes_makes_its_new_rows(loading, monkeypatch, name, own):
    monkeypatch.setattr(Product, name, own)
    run(loading(), "sku,name\nA,Anvil\n")
    assert list(Product.objects.values_list("name", flat=True)) == ["ANVIL"]


def test_ids_that_items_give_do_not_collide_with_later_ones(postgresql, loading):
    run(loading("shop.Brand", []), "id,code\n1,a\n5,b")
    assert Brand.objects.create(code="c").pk == 6


class Deletions(edl.DataType):
    def read(self, source, reading):
        codes = source.path.read_text().split()
        yield edl.Batch.of_items([{"code": code} for code in codes], deletes=[True] * len(codes))


def test_a_delete_never_cascades(loading, heard):
    used, free = (Brand.objects.create(code=code) for code in ("used", "free"))
    Product.objects.create(sku="A", name="Anvil", brand=used)
    with registered("deletions", Deletions):
        request = run(loading("shop.Brand", ["code"]), b"used free gone", format="deletions")
    assert counts(request) == {"read": 3, "deleted": 1, "unchanged": 1, "rejected": 1}
    assert errors(request) == ["Item 1: It cannot be deleted, because a product refers to it."]
    assert heard == [(Brand, [free.pk], True, True)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "auth.User", "key_fields": ["username"]}, "never loaded"),
        ({"model": "edl.ApiKey", "key_fields": ["digest"]}, "never loaded"),
        ({"key_fields": ["name"]}, 'Nothing makes "name" unique'),
        ({"key_fields": ["nope"]}, "cannot be a key field"),
        ({"references": {"brand": "parent"}}, "not a unique field"),
    ],
)
def test_a_set_up_that_is_unsafe_loads_nothing(loading, options, said):
    assert said in run(loading(**options), "sku,name\nA,a").response


def test_only_the_tenants_that_the_setting_names_reach_a_model(loading, settings):
    process, berlin, rival = loading(), make_organization("berlin"), make_organization("hq", "rival")
    Configuration.objects.create(process=process, client=rival.client, options={"model": "shop.Brand"})

    def allowed(*entries):
        settings.LOADBAY_MODELS = entries
        for organization in (None, berlin, rival):
            try:
                yield bool(edl.add_request(process, b"sku", organization=organization))
            except edl.Refused:
                yield False

    assert list(allowed()) == [False, False, False]
    assert list(allowed("shop.Product", "shop.Brand")) == [True, False, False]
    assert list(allowed("shop.Product@default/berlin", "shop.Brand@rival")) == [False, True, True]
    assert list(allowed("shop.Product@*", "shop.Brand@default")) == [True, True, False]
