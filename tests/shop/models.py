import uuid
from datetime import timedelta

from django.db import models


class Receipt(models.Model):
    """Nothing here is unique, so an item that was written twice shows."""

    request = models.BigIntegerField(db_index=True)
    number = models.BigIntegerField()


class Brand(models.Model):
    code = models.CharField(max_length=10, unique=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True)


class Product(models.Model):
    """A field of every kind that `load-model` treats in its own way."""

    sku = models.CharField(max_length=8, unique=True)
    name = models.CharField(max_length=20)
    note = models.TextField(blank=True)
    ean = models.CharField(max_length=13, null=True, unique=True)  # noqa: DJ001
    brand = models.ForeignKey(Brand, models.CASCADE, null=True)
    price = models.DecimalField(max_digits=6, decimal_places=2, null=True)
    stock = models.PositiveSmallIntegerField(default=7)
    size = models.CharField(max_length=1, choices=[("S", "Small"), ("L", "Large")], db_default="S")
    contact = models.EmailField(blank=True)
    token = models.UUIDField(default=uuid.uuid4)
    details = models.JSONField(default=dict)
    seen_at = models.DateTimeField(null=True)
    shelf_life = models.DurationField(default=timedelta(days=3))
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~models.Q(name="forbidden"), name="product_name_allowed")
        ]


class Offers(models.Manager):
    def get_by_natural_key(self, product, quantity):
        return self.get(product__sku=product, quantity=quantity)


class Offer(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    product = models.ForeignKey(Product, models.CASCADE)
    quantity = models.IntegerField()
    amount = models.DecimalField(max_digits=30, decimal_places=10)

    objects = Offers()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["product", "quantity"], name="offer_unique")]


class Slug(models.CharField):
    def pre_save(self, model_instance, add):
        return model_instance.text.lower()


class Remark(models.Model):
    """Its offer has a natural key of two fields, and its slug needs an instance."""

    offer = models.ForeignKey(Offer, models.CASCADE, null=True)
    text = models.CharField(max_length=20)
    slug = Slug(max_length=20, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["text"], name="remark_text"),
            models.UniqueConstraint(fields=["offer"], name="remark_offer"),
        ]


class Order(models.Model):
    """For streams."""

    number = models.CharField(max_length=20)
    total = models.DecimalField(max_digits=10, decimal_places=2, default=0)
    paid = models.BooleanField(default=False)
    placed_at = models.DateTimeField(null=True)
    extra = models.JSONField(null=True)


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    sku = models.CharField(max_length=20)
